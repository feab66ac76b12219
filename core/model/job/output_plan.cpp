#include "core/model/job/output_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"

namespace drover {
namespace {

/// Reading all of a large file would delay the end of its job.
constexpr uint64_t kSampledAtEachEnd = kibibytes(32).count;

const StreamRules& rules_of(const Command& command, Stream stream) {
  return stream == Stream::error && has_error_file(command) ? command.output_rules.error
                                                            : command.output_rules.output;
}

bool appends(const Command& command, Stream stream) {
  return rules_of(command, stream).appends.value_or(command.appends);
}

/// This is FNV-1a, which gives the same result on every system and needs no library in the
/// supervisor.
uint64_t add_to_digest(uint64_t digest, std::string_view bytes) {
  for (const char byte : bytes) {
    digest = (digest ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  }
  return digest;
}

std::string as_word(const std::optional<Fingerprint>& print) {
  return print ? fmt::format("{}:{}:{}", print->begin, print->end, print->digest) : "-";
}

void merge_word(std::string_view word, std::optional<Fingerprint>& print) {
  std::vector<uint64_t> numbers;
  for (const std::string_view part : split(word, ':')) {
    if (const auto number = parse_integer<uint64_t>(part)) {
      numbers.push_back(*number);
    }
  }
  if (numbers.size() == 3) {
    print = {numbers[0], numbers[1], numbers[2]};
  }
}

}  // namespace

const std::string& path_of(const Command& command, Stream stream) {
  return stream == Stream::error && command.error ? *command.error : command.output;
}

bool has_error_file(const Command& command) {
  return command.error && command.error != command.output;
}

bool differs_by_member(std::string_view path) {
  return uses_placeholder(path, "index") || uses_placeholder(path, "id") ||
         uses_placeholder(path, "number");
}

bool differs_by_member(const Command& command, Stream stream) {
  return rules_of(command, stream).differs_by_row || differs_by_member(path_of(command, stream));
}

OutputPlan plan_output(const Command& command, Stream stream, const OutputWriter& writer) {
  using Mode = OutputPlan::Mode;
  const std::string& path = path_of(command, stream);
  const auto& [job, number] = writer.attempt;
  // The commands of release 0.1.0 do not mark shared files, so an array's path is checked here too.
  const bool is_shared =
      rules_of(command, stream).is_shared || (job.index && !differs_by_member(command, stream));
  const bool is_first = writer.is_first_run || number == 1 || uses_placeholder(path, "attempt");
  if (appends(command, stream)) {
    return {is_first || is_shared ? Mode::append_new : Mode::append};
  }
  if (is_shared) {
    return {.mode = Mode::share,
            .owner = writer.owner,
            .submission = command.output_rules.submission.value_or(0),
            .first_of_submission = writer.first_of_submission};
  }
  if (is_first || writer.resumes) {
    return {.mode = is_first ? Mode::truncate : Mode::append,
            .owner = writer.owner,
            .first_of_submission = writer.first_of_submission,
            .may_be_in_use = !differs_by_member(command, stream) && !uses_placeholder(path, "job")};
  }
  return {Mode::set_aside, aside_suffix({job, number - 1})};
}

std::string aside_suffix(const AttemptId& attempt) { return ".job-" + file_name_of(attempt); }

bool is_spooled_to_share(const Command& command, Stream stream) {
  return command.output_rules.spools_shared && rules_of(command, stream).is_shared;
}

bool is_inside_any(const std::string& path, const std::vector<std::string>& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    const auto relative = std::filesystem::path(path).lexically_normal().lexically_relative(folder);
    return !relative.empty() && *relative.begin() != "..";
  });
}

Result<> check_deliverable(const Command& command, const std::vector<std::string>& shared_paths) {
  for (const Stream stream : {Stream::output, Stream::error}) {
    const std::string& path = path_of(command, stream);

    if (rules_of(command, stream).needs_shared_path && !is_inside_any(path, shared_paths)) {
      return fail(Fault::forbidden,
                  "output could never reach {}: Drover does not run as root on this host, so it "
                  "cannot write your files here; submit from a login host, or choose a path on a "
                  "shared file system",
                  quote(path));
    }
  }
  return {};
}

Result<Fingerprint> take_fingerprint(uint64_t begin, uint64_t end, const ByteSource& read) {
  Fingerprint print{std::min(begin, end), end, 0xCBF29CE484222325};
  const uint64_t head = std::min(end - print.begin, kSampledAtEachEnd);
  const uint64_t tail = std::min(end - print.begin - head, kSampledAtEachEnd);
  for (const auto& [offset, size] : {std::pair(print.begin, head), std::pair(end - tail, tail)}) {
    if (size > 0) {
      DROVER_TRY(const std::string bytes, read(offset, size));
      print.digest = add_to_digest(print.digest, bytes);
    }
  }
  return print;
}

std::string to_string(const WrittenOutput& written) {
  return fmt::format("written {} {}", as_word(written.output), as_word(written.error));
}

void merge_written(std::string_view line, WrittenOutput& written) {
  if (const auto words = words_of(line); words.size() == 3 && words[0] == "written") {
    merge_word(words[1], written.output);
    merge_word(words[2], written.error);
  }
}

}  // namespace drover
