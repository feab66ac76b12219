#include "dialects/sge/commands/qsub.hpp"

#include <algorithm>
#include <cstdio>
#include <string>
#include <thread>
#include <utility>

#include "client/connection/queries.hpp"
#include "client/submission/program_checks.hpp"
#include "client/submission/submission_builder.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/model/status/dependency_status.hpp"
#include "core/model/status/outcome_text.hpp"
#include "dialects/common/commands/submission.hpp"
#include "dialects/registry.hpp"
#include "dialects/sge/translation.hpp"
#include "dialects/sge/values.hpp"

namespace drover::frontend::sge {
namespace {

constexpr std::string_view kHelp =
    R"(Usage: qsub [OPTIONS] [SCRIPT [ARG...] | -b y COMMAND [ARG...]]
Queues a script, or standard input, as Grid Engine's qsub does. #$ lines take the same options.

  -N name   -q queue[@host],...   -P project   -p priority   -a [[CC]YY]MMDDhhmm   -h (hold)
  -pe NAME SLOTS   -l h_rt=TIME,h_vmem=SIZE,gpu=N,hostname=HOST,PROPERTY   -r y|n   -notify
  -t 1-100:2 (array)   -tc N   -hold_jid ID|NAME,...   -hold_jid_ad ID|NAME,...
  -cwd   -wd dir   -o path   -e path   -i path   -j y   -S shell   -v NAME[=value],...   -V
  -m bea   -M ADDRESS,...   -terse (print only the id)   -sync y (wait)   -now y   -w v (check)
)";

void print_error_line(const std::string& line) {
  std::fflush(stdout);
  std::fputs((line + "\n").c_str(), stderr);
}

/// A job and the options that are in force for it.
struct Submission {
  Draft draft;
  ParsedArguments given;
};

/// With -b y, the words are joined into a line for the shell.
Result<Script> script_for(const ParsedArguments& line, bool is_binary) {
  const bool is_named = !line.dashes_at && !line.operands.empty();
  DROVER_CHECK(is_named ? check_dash(line.operands.front()) : Result<>{});
  if (!is_binary) {
    return read_script(is_named ? line.operands.front() : "-");
  }
  if (!is_named) {
    return fail(Fault::invalid, "-b y needs a command, as in: qsub -b y hostname");
  }
  Script script = script_of(join(line.operands, " ") + "\n");
  script.path = name_of_command(trim(line.operands.front()));
  return script;
}

/// Makes the job run its command with no shell in between, for -shell n.
void run_directly(const Arguments& command, Draft& draft) {
  draft.script.reset();
  draft.spec.command.login_shell.reset();
  draft.spec.command.shell_reads_script = false;
  draft.spec.command.arguments = command;
}

/// The options in the script's directives, whose prefix -C may change.
Result<std::vector<Option>> options_of(const Script& script, const ParsedArguments& line,
                                       Warnings& warnings) {
  const std::string prefix = line.value("C").value_or(std::string(kPrefix));
  DROVER_TRY(const auto directives, scan_directives(script, prefix, rules_for(kPrefix), warnings));
  DROVER_CHECK(directives.empty() && !line.has("C") ? refuse_other_directives(script) : Result<>{});
  return options_of_directives(directives, parse_options, warnings);
}

Result<Submission> draft_job(const ParsedArguments& line, std::optional<Script> script,
                             const Submitter& submitter, Warnings& warnings) {
  const bool is_binary = says_yes(line, "b");
  if (!script) {
    DROVER_TRY(script, script_for(line, is_binary));
  }
  DROVER_TRY(std::vector<Option> options,
             is_binary ? std::vector<Option>() : options_of(*script, line, warnings));
  options.insert(options.end(), line.options.begin(), line.options.end());
  ParsedArguments given;
  DROVER_TRY(given.options, options_in_force(options, submitter, warnings));
  const auto add_command = [&](Draft& draft) -> Result<> {
    if (!is_binary) {
      const int skipped = line.dashes_at || line.operands.empty() ? 0 : 1;
      add_arguments(draft, {line.operands.begin() + skipped, line.operands.end()});
    } else if (given.has("shell") && !says_yes(given, "shell")) {
      run_directly(line.operands, draft);
    }
    return {};
  };
  DROVER_TRY(Draft draft,
             translate_for_qsub(*script, given.options, submitter, warnings, add_command));
  if (is_binary) {
    set_variable(draft, "JOB_SCRIPT", literal_template(line.operands.front()));
  }
  DROVER_CHECK(is_binary ? check_shell_command(line.operands.front(), draft, submitter)
                         : check_interpreter(*script, draft));
  return Submission{std::move(draft), std::move(given)};
}

/// What follows an array's id in qsub's reply, such as ".1-9:2". It is empty for a single job.
std::string range_of(const ParsedArguments& given) {
  const Result<TaskRange> range = parse_task_range(given.value("t").value_or(""));
  if (!range) {
    return "";
  }
  const IndexRange& first = range->array.indexes.ranges.front();
  return fmt::format(".{}-{}:{}", first.first, range->last, range->step);
}

Result<int> verify(Client& client, Draft draft, const Submitter& submitter) {
  SubmissionBuilder builder(submitter);
  DROVER_CHECK(builder.add(std::move(draft)));
  DROVER_TRY(const auto checked, client.call<SubmissionChecked>(CheckSubmission{builder.take()}));
  std::ranges::for_each(checked.warnings, warn);
  print("verification: found suitable queue(s)\n");
  return 0;
}

/// For -now y. Returns whether the job has started, and cancels it if it has not.
Result<bool> starts_at_once(Client& client, const JobId& id) {
  constexpr auto kPause = std::chrono::milliseconds(50);
  constexpr int kTries = 60;
  print_error_line("Waiting for immediate job to be scheduled.\n");
  for (int i = 0; i < kTries; ++i) {
    DROVER_TRY(const JobView job, find_job(client, id));
    if (dependency_status_of(job.status).started == DependencyVerdict::met) {
      print_error_line(
          fmt::format("Your immediate job {} has been successfully scheduled.", to_string(id)));
      return true;
    }
    std::this_thread::sleep_for(kPause);
  }
  Control cancellation{Action::cancel};
  cancellation.job = id;
  DROVER_CHECK(client.call<Done>(cancellation));
  print_error_line("Your qsub request could not be scheduled; try again later.");
  return false;
}

/// Prints how a job or a member ended, and returns the exit code that stands for it.
int report_end(const JobView& job) {
  const Outcome& outcome = job.status.outcome;
  const std::string id =
      to_string(JobId{job.id.number}) + (job.id.index ? fmt::format(".{}", *job.id.index) : "");
  const auto* signal = std::ranges::find(kSignalNumbers, outcome.signal.value_or(0));
  if (outcome.is_success()) {
    print(fmt::format("Job {} exited with exit code 0.\n", id));
    return 0;
  }
  if (outcome.signal) {
    print_error_line(fmt::format(
        "Job {} exited because of signal {}", id,
        signal == kSignalNumbers.end()
            ? std::to_string(*outcome.signal)
            : fmt::format("SIG{}",
                          kSignalNames.at(static_cast<size_t>(signal - kSignalNumbers.begin())))));
    return 1;
  }
  if (outcome.reason == Reason::exited) {
    print_error_line(
        fmt::format("Job {} exited with exit code {}.", id, outcome.exit_code.value_or(1)));
    return outcome.exit_code.value_or(1);
  }
  print_error_line(fmt::format("Job {} {}", id, printable(describe_end(job.status))));
  return 1;
}

/// For -sync y. The job is cancelled if qsub is interrupted.
Result<int> synchronise(Client& client, const JobId& id) {
  std::fflush(stdout);
  DROVER_CHECK(client.call<Done>(Await{.jobs = {id}, .cancels_if_abandoned = true}));
  DROVER_TRY(JobView job, find_job(client, id));
  int status = 0;
  DROVER_CHECK(for_each_member(client, job, [&](const JobView& member) {
    const int code = report_end(member);
    status = status == 0 ? code : status;
  }));
  return status;
}

Result<int> submit(const Arguments& arguments, std::optional<Script> script) {
  DROVER_TRY(const ParsedArguments line, parse_options(arguments, ""));
  if (line.has("help")) {
    print(std::string(kHelp));
    return 0;
  }
  DROVER_TRY(const Submitter submitter, Submitter::here());
  Warnings warnings;
  Result<Submission> drafted = draft_job(line, std::move(script), submitter, warnings);
  std::ranges::for_each(warnings, warn);
  DROVER_TRY(Submission submission, std::move(drafted));
  auto& [draft, given] = submission;
  if (given.has("verify")) {
    return fail(Fault::unsupported,
                "-verify is not supported; use -w v, or 'drover submit --dry-run'");
  }
  DROVER_TRY(Client client, says_yes(given, "sync") ? connect_to_wait() : connect());
  if (asks_for_check(given)) {
    return verify(client, std::move(draft), submitter);
  }
  const std::string name = draft.spec.name;
  DROVER_TRY(const JobId id, submit_draft(client, std::move(draft), submitter));
  const std::string range = range_of(given);
  print(given.has("terse")
            ? fmt::format("{}{}\n", to_string(id), range)
            : fmt::format("Your job{} {}{} (\"{}\") has been submitted\n",
                          range.empty() ? "" : "-array", to_string(id), range, name));
  DROVER_TRY(const bool may_wait, says_yes(given, "now") ? starts_at_once(client, id) : true);
  if (!may_wait) {
    return 1;
  }
  return says_yes(given, "sync") ? synchronise(client, id) : 0;
}

}  // namespace

int qsub(const Arguments& arguments, std::optional<Script> script) {
  const Result<int> status = submit(arguments, std::move(script));
  if (!status) {
    report(status.error().message);
  }
  return status.value_or(1);
}

}  // namespace drover::frontend::sge
