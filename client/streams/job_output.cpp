#include "client/streams/job_output.hpp"

#include <filesystem>
#include <system_error>

#include "client/connection/queries.hpp"
#include "client/streams/file_tree.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"

namespace drover::frontend {
namespace {

namespace fs = std::filesystem;

}  // namespace

bool holds(const os::Path& path, const Fingerprint& part) {
  const os::FileFacts facts = os::facts_of(path, true).value_or(os::FileFacts{});
  if (facts.kind != os::FileFacts::Kind::file || facts.size < part.end) {
    return false;
  }
  const os::Fd file = os::try_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  const auto read = [&](uint64_t offset, size_t size) -> Result<std::string> {
    return os::read_at(file, offset, size).value_or("");
  };
  return file && take_fingerprint(part.begin, part.end, read) == part;
}

std::vector<OutputFile> output_files(const JobView& job, const std::string& server) {
  const Command& command = job.definition.spec.command;
  std::vector<OutputFile> files = {{resolve_path(job, command.output, server)}};
  if (command.error && command.error != command.output) {
    files.push_back({resolve_path(job, *command.error, server), true});
  }
  std::erase_if(files, [](const OutputFile& file) { return file.path == "/dev/null"; });
  return files;
}

bool is_output_dropped(const JobView& job) {
  return job.definition.spec.command.output_rules.keeps_only_failed &&
         job.status.state == State::succeeded;
}

Result<> check_has_output(const JobView& job, const std::string& server) {
  const JobStatus& status = job.status;
  if (!status.started && status.attempts == 0) {
    return fail(
        Fault::wrong_state, "job {} has no output: it {}", to_string(job.id),
        has_ended(status.state) ? describe_end(status) : "has not started; -f waits for it");
  }
  if (status.outcome.reason == Reason::bad_directory ||
      (status.outcome.reason == Reason::bad_output && !status.outcome.usage)) {
    return fail(Fault::wrong_state, "job {} has no output: it {}", to_string(job.id),
                describe(status.outcome));
  }
  if (is_output_dropped(job)) {
    return fail(Fault::wrong_state,
                "job {} has no output: it succeeded, and was submitted with --keep-output failed",
                to_string(job.id));
  }
  if (output_files(job, server).empty()) {
    return fail(Fault::wrong_state, "job {} sends its output to /dev/null", to_string(job.id));
  }
  return {};
}

std::optional<Fingerprint> fingerprint_in(const JobView& job, Stream stream) {
  const WrittenOutput& written = job.status.outcome.written;
  if (is_on_node(job.status.state)) {
    return std::nullopt;
  }
  return stream == Stream::error && has_error_file(job.definition.spec.command) ? written.error
                                                                                : written.output;
}

os::Path find_output(const os::Path& path, const AttemptId& attempt, const Fingerprint& part) {
  if (part.begin == part.end || holds(path, part)) {
    return path;
  }
  // The likely names come first, since the folder may be large.
  for (const std::string& suffix :
       {aside_suffix(attempt), fmt::format(".job-{}", value_of(attempt.job.number))}) {
    if (const os::Path aside = path.native() + suffix; holds(aside, part)) {
      return aside;
    }
  }
  std::error_code error;
  const os::Path file = fs::weakly_canonical(path, error);
  for (fs::directory_iterator entry(file.parent_path(), error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const os::Path other = entry->path();
    if ((other.native().starts_with(file.native() + ".job-") ||
         other.native().starts_with(file.native() + ".before-job-")) &&
        holds(other, part)) {
      return other;
    }
  }
  return path;
}

Result<> check_not_replaced(const JobView& job, Stream stream, const std::string& path,
                            const std::function<Result<Piece>(uint64_t offset)>& read) {
  const std::optional<Fingerprint> left = fingerprint_in(job, stream);
  // A job that added nothing to a shared file has lost nothing, whatever has become of that file.
  if (!left ||
      (left->begin == left->end && is_spooled_to_share(job.definition.spec.command, stream))) {
    return {};
  }
  DROVER_TRY(const Piece last, read(left->end));
  DROVER_TRY(
      const Fingerprint found,
      take_fingerprint(left->begin, left->end, [&](uint64_t offset, size_t size) {
        return read(offset).map([&](const Piece& piece) { return piece.bytes.substr(0, size); });
      }));
  // If a job wrote nothing to a file of its own, any content shows that the file was replaced.
  const bool is_filled = left->end == 0 && last.file_size > 0 &&
                         delivery_for(job, stream).plan.mode == OutputPlan::Mode::truncate;
  if (found == *left && last.file_size >= left->end && !is_filled) {
    return {};
  }
  if (job.status.outcome.undelivered) {
    return fail(Fault::wrong_state,
                "{} does not hold the output of job {}, which was not delivered; it is where "
                "'drover fetch' puts it",
                printable(path), to_string(job.id));
  }
  return fail(
      Fault::wrong_state,
      "{} has been replaced since job {} wrote to it; to keep each job's output, put {{id}} "
      "in its name",
      printable(path), to_string(job.id));
}

}  // namespace drover::frontend
