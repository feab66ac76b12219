// bsub, bjobs and bkill.

#include <fmt/printf.h>

#include <algorithm>

#include "client/connection/job_names.hpp"
#include "client/connection/queries.hpp"
#include "client/submission/program_checks.hpp"
#include "client/text/dates.hpp"
#include "client/text/escapes.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/common/commands/program.hpp"
#include "dialects/lsf/translation.hpp"
#include "dialects/registry.hpp"

namespace drover::cli::lsf {
namespace {

using enum Takes;

constexpr int kFailure = 255;

int report_error(const Error& error) {
  report(error.message);
  return kFailure;
}

/// LSF's own lines have no program's name before them.
int print_failure(const std::string& line) {
  std::fflush(stdout);
  std::fputs((line + "\n").c_str(), stderr);
  return kFailure;
}

/// A command is a line for the shell. One that is a script with #BSUB lines is taken as that
/// script.
Result<Script> script_for(const Arguments& command) {
  if (command.empty()) {
    return read_script("-");
  }
  DROVER_CHECK(check_dash(command.front()));
  Warnings ignored;
  if (std::error_code absent;
      command.size() == 1 && std::filesystem::is_regular_file(command.front(), absent)) {
    Result<Script> script = read_script(command.front());
    if (script &&
        !scan_directives(*script, kPrefix, ignored).value_or(std::vector<Directive>{}).empty()) {
      return script;
    }
  }
  Arguments words;
  std::ranges::transform(command, std::back_inserter(words), [&](const std::string& word) {
    return command.size() > 1 && word.find_first_of(" \t") != std::string::npos ? shell_word(word)
                                                                                : word;
  });
  Script script = script_of("#!/bin/sh\n" + join(words, " ") + "\n");
  script.path = name_of_command(trim(command.front()));
  return script;
}

Result<Draft> draft_job(ParsedArguments& words, const Submitter& submitter, Warnings& warnings) {
  DROVER_TRY(const Script script, script_for(words.operands));
  DROVER_TRY(const auto directives, scan_directives(script, kPrefix, warnings));
  DROVER_CHECK(directives.empty() ? refuse_other_directives(script) : Result<>{});
  DROVER_TRY(const std::vector<Option> options,
             options_of_directives(directives, parse_options, warnings));
  words.options.insert(words.options.begin(), options.begin(), options.end());
  DROVER_TRY(Draft draft, translate(script, words.options, submitter, warnings, {}));
  if (directives.empty() && !words.operands.empty()) {
    const std::string program(cut(trim(words.operands.front()), ' ').first);
    DROVER_CHECK(check_shell_command(program, draft, submitter));
  }
  return draft;
}

Result<int> bsub(const Arguments& arguments) {
  DROVER_TRY(ParsedArguments words, parse_options(arguments, ""));
  DROVER_TRY(const Submitter submitter, Submitter::here());
  Warnings warnings;
  Result<Draft> drafted = draft_job(words, submitter, warnings);
  std::ranges::for_each(warnings, warn);
  DROVER_TRY(Draft draft, std::move(drafted));
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const JobId id,
             submit_draft(client, std::move(draft), submitter).map_error([](const Error& error) {
               return Error{error.fault, error.message + ". Job not submitted."};
             }));
  DROVER_TRY(const JobView job, find_job(client, id));
  print(fmt::format("Job <{}> is submitted to {}queue <{}>.\n", to_string(id),
                    words.has("q") ? "" : "default ", job.definition.spec.queue));
  return words.has("K") ? await_exit_code(client, id) : 0;
}

std::string_view state_of(const JobStatus& status) {
  constexpr std::array<std::string_view, kStates.size()> kNames = {
      "PEND", "PSUSP", "PEND", "RUN", "SSUSP", "RUN", "DONE", "EXIT", "EXIT"};
  return status.is_paused && status.state == State::suspended ? "USUSP"
                                                              : kNames.at(value_of(status.state));
}

std::string hosts_of(const JobStatus& status) {
  std::vector<std::string> hosts;
  for (const NodeShare& share :
       status.started ? status.allocation.value().shares : std::vector<NodeShare>{}) {
    hosts.push_back(share.slots > 1 ? fmt::format("{}*{}", share.slots, share.node) : share.node);
  }
  return join(hosts, ":");
}

std::string name_of(const JobView& job) {
  return job.definition.spec.name + (job.id.index ? fmt::format("[{}]", *job.id.index) : "");
}

/// Reads -u, -q and -J, and the ids. The id 0 stands for every job.
class JobFilter {
 public:
  static Result<JobFilter> from(const ParsedArguments& words) {
    JobFilter filter;
    DROVER_TRY(filter.query.ids, parse_job_names(words.operands));
    std::erase(filter.query.ids, JobId{});
    const std::string user =
        words.value("u").value_or(filter.query.ids.empty() ? os::own_account().name : "all");
    filter.query.user = user == "all" ? std::nullopt : std::optional(user);
    filter.query.queue = words.value("q");
    filter.name_ = words.value("J");
    return filter;
  }

  [[nodiscard]] bool admits(const JobView& job) const {
    const std::string& name = job.definition.spec.name;
    return !name_ || name == name_ || name_of(job) == name_ ||
           (name_->ends_with('*') && name.starts_with(name_->substr(0, name_->size() - 1)));
  }

  ListJobs query;

 private:
  std::optional<std::string> name_;
};

void print_row(const std::array<std::string, 8>& cells, bool is_wide) {
  const auto& [id, user, state, queue, from, hosts, name, time] = cells;
  constexpr size_t kNameWidth = 10;
  const std::string shown =
      is_wide || name.size() <= kNameWidth ? name : "*" + name.substr(name.size() - kNameWidth + 1);
  print(fmt::sprintf(is_wide ? "%-7s %-7s %-5s %-10s %-11s %-11s %-10s %s\n"
                             : "%-7s %-7.7s %-5s %-10.10s %-11.11s %-11.11s %-10s %s\n",
                     id, user, state, queue, from, hosts.empty() && is_wide ? "   -" : hosts,
                     escape_bytes(shown), time));
}

Result<int> bjobs(const Arguments& arguments) {
  constexpr auto kOptions = std::to_array<OptionSpec>({{"a", nothing},
                                                       {"w", nothing},
                                                       {"r", nothing},
                                                       {"p", nothing},
                                                       {"d", nothing},
                                                       {"s", nothing},
                                                       {"noheader", nothing},
                                                       {"u"},
                                                       {"q"},
                                                       {"J"}});
  DROVER_TRY(const ParsedArguments words, parse_single_dash_options(arguments, kOptions));
  DROVER_TRY(JobFilter filter, JobFilter::from(words));
  std::string states;
  for (const auto& [option, names] : {std::pair("r", " RUN"),
                                      {"p", " PEND PSUSP"},
                                      {"s", " PSUSP SSUSP USUSP"},
                                      {"d", " DONE EXIT"}}) {
    states += words.has(option) ? names : "";
  }
  const bool with_ended = words.has("a") || words.has("d") || !filter.query.ids.empty();
  filter.query.ended_since =
      with_ended ? std::optional(os::now() - std::chrono::hours(1)) : std::nullopt;
  DROVER_TRY(Client client, connect());
  size_t rows = 0;
  DROVER_TRY(const auto unknown, for_each_row(client, filter.query, true, [&](const JobView& job) {
               const JobDefinition& definition = job.definition;
               if (!filter.admits(job) ||
                   (!states.empty() && !is_one_of(state_of(job.status), states)) ||
                   (!with_ended && has_ended(job.status.state))) {
                 return;
               }
               if (rows++ == 0 && !words.has("noheader")) {
                 print_row({"JOBID", "USER", "STAT", "QUEUE", "FROM_HOST", "EXEC_HOST", "JOB_NAME",
                            "SUBMIT_TIME"},
                           true);
               }
               print_row({std::to_string(value_of(job.id.number)), definition.owner,
                          std::string(state_of(job.status)), definition.spec.queue,
                          definition.submit_host, hosts_of(job.status), name_of(job),
                          format_local(definition.submitted, "%b %e %H:%M")},
                         words.has("w"));
             }));
  std::ranges::for_each(unknown, [](const JobId& id) {
    print_failure(fmt::format("Job <{}> is not found", to_string(id)));
  });
  if (rows == 0 && unknown.empty()) {
    print_failure(with_ended ? "No job found" : "No unfinished job found");
  }
  return unknown.empty() ? 0 : kFailure;
}

Result<int> bkill(const Arguments& arguments) {
  constexpr auto kOptions = std::to_array<OptionSpec>({{"s"}, {"u"}, {"q"}, {"J"}});
  DROVER_TRY(const ParsedArguments words, parse_single_dash_options(arguments, kOptions));
  if (words.operands.empty() && !words.has("J")) {
    return fail(Fault::invalid, "Job ID or one of '-J' or '0' must be specified");
  }
  Control change{words.has("s") ? Action::signal : Action::cancel};
  DROVER_TRY(change.signal, parse_signal(words.value("s").value_or("TERM")));
  DROVER_TRY(const JobFilter filter, JobFilter::from(words));
  DROVER_TRY(Client client, connect());
  std::vector<Control> controls;
  DROVER_TRY(const auto unknown,
             for_each_row(client, filter.query, words.value("J").value_or("").ends_with(']'),
                          [&](const JobView& job) {
                            if (filter.admits(job)) {
                              controls.emplace_back(change).job = job.id;
                            }
                          }));
  int status = controls.empty() && unknown.empty() ? print_failure("No matching job found") : 0;
  for (const JobId& id : unknown) {
    status = print_failure(fmt::format("Job <{}>: No matching job found", to_string(id)));
  }
  std::ranges::reverse(controls);  // So that no queued job starts in the place of one that goes.
  DROVER_CHECK(control_jobs(client, controls, [&](const Control& sent, const Result<Done>& reply) {
    if (reply) {
      print(fmt::format("Job <{}> is being {}\n", to_string(sent.job),
                        words.has("s") ? "signaled" : "terminated"));
    } else {
      const bool has_finished = reply.error().fault == Fault::wrong_state && !words.has("s");
      status = print_failure(fmt::format(
          "Job <{}>: {}", to_string(sent.job),
          has_finished ? "Job has already finished" : printable(reply.error().message)));
    }
  }));
  return status;
}

constexpr Program kBsub{"bsub", R"(Usage: bsub [OPTIONS] COMMAND...   or   bsub [OPTIONS] < SCRIPT
Queues a command or a script as LSF's bsub does. #BSUB lines take the same options.
  -J 'name[1-9:2]%3'   -q queue   -P project   -n slots   -W [H:]M   -M memory   -x   -gpu num=N   -m host
  -R 'span[hosts=1] rusage[mem=4000] select[fast]'   -w 'done(12) && ended(name)'   -b time   -H   -r
  -o|-oo path   -e|-eo path   -cwd dir   -L shell   -env list   -B   -N   -u address   -K (wait)
)",
                        bsub};

constexpr Program kBjobs{
    "bjobs",
    R"(Usage: bjobs [-a | -r | -p | -s | -d] [-w] [-noheader] [-u user|all] [-q queue] [-J name] [ID...]
Lists your jobs. -a adds those that ended in the last hour.
)",
    bjobs};

constexpr Program kBkill{"bkill",
                         R"(Usage: bkill [-s SIGNAL] [-u user] [-q queue] [-J name] ID... | 0
Cancels jobs, or sends them a signal. 0 stands for all of yours.
)",
                         bkill};

}  // namespace
}  // namespace drover::cli::lsf

int main(int argc, char** argv) {
  using namespace drover::cli::lsf;
  const std::array programs = {&kBsub, &kBjobs, &kBkill};
  const auto version = []() -> std::string { return "Drover " DROVER_VERSION "\n"; };
  return drover::cli::run_command_suite({programs, version, report_error}, argc, argv);
}
