#include "client/options/jobs_file.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "client/options/job_drafting.hpp"
#include "client/options/job_object.hpp"
#include "client/submission/submission_builder.hpp"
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

class JobLineReader {
 public:
  JobLineReader(const std::vector<ChosenOption>& defaults, const Submitter& submitter,
                DialectPicker pick_dialect)
      : defaults_(&defaults), submitter_(&submitter), pick_dialect_(pick_dialect) {}

  Result<Draft> draft(std::string_view line) {
    DROVER_TRY(const Json job, parse_object(line));
    DROVER_TRY(JobObject fields, read_job_object(job, *defaults_));
    return fields.command ? draft_command(std::move(*fields.command), fields.choices, *submitter_)
                          : from_script(fields.script, fields.arguments, fields.choices);
  }

 private:
  Result<Draft> from_script(const std::string& path, const std::vector<std::string>& arguments,
                            const std::vector<ChosenOption>& choices) {
    std::vector<std::string> warnings;
    if (!scripts_.contains(path)) {
      DROVER_TRY(scripts_[path], JobScript::read(path, pick_dialect_, warnings));
    }
    Result<Draft> draft = scripts_.at(path).draft(arguments, choices, *submitter_, warnings);
    for (const std::string& warning : warnings) {
      if (warned_.insert(warning).second) {
        warn(warning);
      }
    }
    return draft;
  }

  const std::vector<ChosenOption>* defaults_;
  const Submitter* submitter_;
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
  JobLineReader reader(defaults, submitter, pick_dialect);
  builder.expect(static_cast<size_t>(std::ranges::count(text, '{')));
  size_t number = 0;
  for (std::optional<std::string_view> rest = text; rest;) {
    std::string_view line;
    std::tie(line, rest) = cut(*rest, '\n');
    ++number;
    // Files that were concatenated may each start with a byte-order mark.
    line = trim(without_bom(line));
    if (line.empty()) {
      continue;
    }
    const Result<> added =
        reader.draft(line).and_then([&](Draft draft) { return builder.add(std::move(draft)); });
    if (!added) {
      return fail_at(fmt::format("{}:{}", path, number), added.error());
    }
  }
  if (builder.jobs().empty()) {
    return fail(Fault::invalid,
                R"({} holds no jobs; write one per line, as in {{"command":["true"]}})",
                quote(path));
  }
  return {};
}

}  // namespace drover::frontend
