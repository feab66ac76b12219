#include "client/options/jobs_file.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <map>
#include <set>

#include "client/options/job_drafting.hpp"
#include "client/options/job_object.hpp"
#include "client/submission/submission_builder.hpp"
#include "client/sweeps/sweep_drafting.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

using Json = nlohmann::json;

constexpr Bytes kLongestLine = mebibytes(8);

Result<Json> parse_object(std::string_view line) {
  if (line.size() > kLongestLine.count) {
    return fail(Fault::over_limit, "the line is longer than the limit of {}",
                format_size(kLongestLine));
  }
  if (!line.starts_with('{')) {
    return fail(Fault::invalid,
                R"(expected one job per line, in UTF-8, as in {{"command":["true"]}})");
  }
  try {
    Json job = Json::parse(line);
    DROVER_CHECK(check_keys_are_unique(line, job));
    return job;
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    return fail(Fault::invalid, "not valid JSON ({}); each job is one object on one line",
                trim(cut(what, ':').second.value_or(what)).substr(0, limits::kName.count));
  }
}

struct ParsedLine {
  size_t number = 0;
  Result<JobObject> fields;
  Json json;  ///< It is kept only if the fields point into it.
};

/// Parses a file's lines, some at a time.
class LineParser {
 public:
  LineParser(std::string_view text, const std::vector<ChosenOption>& defaults)
      : rest_(text), defaults_(&defaults) {}

  /// Returns nothing at the end of the file.
  std::vector<ParsedLine> next() {
    constexpr size_t kMostLines = 2048;
    std::vector<ParsedLine> lines;
    while (rest_ && lines.size() < kMostLines) {
      std::string_view line;
      std::tie(line, rest_) = cut(*rest_, '\n');
      ++number_;
      // Files that were concatenated may each start with a byte-order mark.
      line = trim(without_bom(line));
      if (!line.empty()) {
        lines.push_back(parse(line));
      }
    }
    return lines;
  }

 private:
  [[nodiscard]] ParsedLine parse(std::string_view line) const {
    Result<Json> json = parse_object(line);
    if (!json) {
      return {number_, tl::unexpected(json.error())};
    }
    Result<JobObject> fields = read_job_object(*json, *defaults_);
    const bool has_table = fields && fields->each != nullptr;
    return {number_, std::move(fields), has_table ? std::move(*json) : Json()};
  }

  std::optional<std::string_view> rest_;
  const std::vector<ChosenOption>* defaults_;
  size_t number_ = 0;
};

class JobLineReader {
 public:
  JobLineReader(Submitter submitter, DialectPicker pick_dialect)
      : submitter_(std::move(submitter)), pick_dialect_(pick_dialect) {
    submitter_.has_steps = true;
  }

  Result<Draft> draft(JobObject& fields) {
    const auto draft = [&](const Submitter& submitter) {
      return fields.command
                 ? draft_command(std::move(*fields.command), fields.choices, submitter)
                 : from_script(fields.script, fields.arguments, fields.choices, submitter);
    };
    if (fields.each == nullptr) {
      return draft(submitter_);
    }
    DROVER_TRY(const RowTable table, table_of(fields));
    return draft_sweep(table, submitter_, draft);
  }

 private:
  static Result<RowTable> table_of(const JobObject& fields) {
    if (fields.each->is_array()) {
      return RowTable::of_objects(*fields.each);
    }
    const auto& path = fields.each->get_ref<const std::string&>();
    return fields.is_each_line ? RowTable::read_lines(path) : RowTable::read(path);
  }

  Result<Draft> from_script(const std::string& path, const std::vector<std::string>& arguments,
                            const std::vector<ChosenOption>& choices, const Submitter& submitter) {
    std::vector<std::string> warnings;
    if (!scripts_.contains(path)) {
      DROVER_TRY(scripts_[path], JobScript::read(path, pick_dialect_, warnings));
    }
    Result<Draft> draft = scripts_.at(path).draft(arguments, choices, submitter, warnings);
    for (const std::string& warning : warnings) {
      if (warned_.insert(warning).second) {
        warn(warning);
      }
    }
    return draft;
  }

  Submitter submitter_;
  DialectPicker pick_dialect_;
  std::map<std::string, JobScript> scripts_;
  std::set<std::string> warned_;
};

}  // namespace

Result<> read_jobs_file(const std::string& path, const std::vector<ChosenOption>& defaults,
                        const Submitter& submitter, DialectPicker pick_dialect,
                        SubmissionBuilder& builder) {
  DROVER_TRY(const std::string text,
             path == "-" ? os::read_all(STDIN_FILENO, "the list of jobs", limits::kJobsFile)
                         : os::read_file(path, limits::kJobsFile));
  JobLineReader reader(submitter, pick_dialect);
  builder.expect(static_cast<size_t>(std::ranges::count(text, '{')));
  LineParser parser(text, defaults);
  // Parsing takes about as long as the rest, so a second thread stays ahead with it.
  for (std::vector<ParsedLine> lines = parser.next(); !lines.empty();) {
    auto following = std::async(std::launch::async, &LineParser::next, &parser);
    for (ParsedLine& line : lines) {
      const Result<> added =
          line.fields.and_then([&](JobObject& fields) { return reader.draft(fields); })
              .and_then([&](Draft draft) { return builder.add(std::move(draft)); });
      if (!added) {
        return fail_at(fmt::format("{}:{}", path, line.number), added.error());
      }
    }
    lines = following.get();
  }
  if (builder.jobs().empty()) {
    return fail(Fault::invalid,
                R"({} holds no jobs; write one per line, as in {{"command":["true"]}})",
                quote(path));
  }
  return {};
}

}  // namespace drover::frontend
