#include <algorithm>
#include <map>

#include "client/connection/queries.hpp"
#include "client/text/escapes.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/jobs/rows.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

using enum Takes;

void print_job(const Row& row, bool is_one_line) {
  const auto get = [&](std::string_view name) { return field(row, name); };
  const auto date = [&](std::string_view name) {
    return is_one_of(get(name), "N/A NONE") ? "Unknown" : get(name);
  };
  const auto limit = row.time_limit();
  const std::vector<std::string> lines = {
      fmt::format("JobId={}{} JobName={}", get("jobid"),
                  row.members.empty() ? ""
                                      : fmt::format(" ArrayJobId={} ArrayTaskId={}",
                                                    get("arrayjobid"), row.members),
                  get("name")),
      fmt::format("UserId={}({}) GroupId={} MCS_label=N/A", get("username"), get("userid"),
                  get("groupname")),
      fmt::format("Nice={} Account={} QOS={}", get("nice"), get("account"), get("qos")),
      fmt::format("JobState={} Reason={} Dependency={}", get("state"), get("reason"),
                  get("dependency")),
      fmt::format("Requeue={:d} Restarts={} BatchFlag={:d} Reboot=0 ExitCode={}",
                  row.spec().rerunnable, get("restartcnt"), !row.spec().command.is_interactive,
                  get("exit_code")),
      fmt::format("RunTime={} TimeLimit={} TimeMin=N/A", format_span(row.run_time(), true),
                  limit ? format_span(*limit, true) : "UNLIMITED"),
      fmt::format("SubmitTime={}", get("submittime")),
      fmt::format("StartTime={} EndTime={} Deadline=N/A", date("starttime"), date("endtime")),
      fmt::format("Partition={} AllocNode:Sid={}:0", get("partition"),
                  row.job->definition.submit_host),
      fmt::format("NodeList={}", get("nodelist")),
      fmt::format("BatchHost={}", get("batchhost")),
      fmt::format("NumNodes={} NumCPUs={} NumTasks={}", get("numnodes"), get("numcpus"),
                  get("numtasks")),
      fmt::format("MinMemoryNode={}", get("minmemory")),
      "Command=" + escape_bytes(row.spec().label("command").value_or("(null)")),
      fmt::format("WorkDir={}", get("workdir")),
      fmt::format("StdErr={}", get("stderr")),
      "StdIn=/dev/null",
      fmt::format("StdOut={}", get("stdout"))};
  print(is_one_line ? join(lines, " ") + "\n" : join(lines, "\n   ") + "\n\n");
}

Result<int> show(const Arguments& words, bool is_one_line) {
  const auto [written, glued] = cut(words.empty() ? std::string_view() : words.front(), '=');
  const std::string what = lowercase(written);
  const std::string which = words.size() > 1 ? join({words.begin() + 1, words.end()}, ",")
                                             : std::string(glued.value_or(""));
  if (is_one_of(what, "hostname hostnames hostlist")) {
    DROVER_TRY(
        const auto hosts,
        expand_hosts(which.empty() ? os::variable("SLURM_JOB_NODELIST").value_or("") : which));
    if (hosts.empty()) {
      return fail(Fault::invalid, "host list is empty");
    }
    print((what == "hostlist" ? compress_hosts(hosts) : join(hosts, "\n")) + "\n");
    return 0;
  }
  DROVER_CHECK(is_one_of(what, "job jobs jobid") ? Result<>{}
                                                 : unsupported("showing " + quote(what)));
  JobFilter filter;
  DROVER_TRY(filter.ids, parse_ids(which));
  DROVER_TRY(Client client, connect());
  bool has_any = false;
  DROVER_TRY(const auto unknown,
             for_each_slurm_row(client, {.ids = filter.ids, .adds_recent = true}, filter,
                                Grouping::waiting_members, [&](const Row& row) {
                                  has_any = true;
                                  print_job(row, is_one_line);
                                }));
  if (!unknown.empty()) {
    return unknown_job(unknown.front());
  }
  print(has_any ? "" : "No jobs in the system\n");
  return 0;
}

Result<int> scontrol(const Arguments& arguments) {
  static const std::map<std::string, Action> kVerbs = {
      {"hold", Action::hold},       {"uhold", Action::hold},      {"release", Action::release},
      {"requeue", Action::requeue}, {"suspend", Action::suspend}, {"resume", Action::resume}};
  constexpr auto kOptions =
      std::to_array<OptionSpec>({{"oneliner", nothing, 'o'}, {"details", nothing, 'd'}});
  DROVER_TRY(const ParsedArguments words,
             parse_long_options(arguments, kOptions, Operands::anywhere));
  if (words.operands.size() < 2) {
    return fail(Fault::invalid, "too few arguments; see scontrol --help");
  }
  const std::string verb = lowercase(words.operands.front());
  const Arguments rest(words.operands.begin() + 1, words.operands.end());
  if (verb == "show") {
    return show(rest, words.has('o'));
  }
  if (!kVerbs.contains(verb)) {
    return fail(
        Fault::unsupported,
        "{} is not supported; 'drover alter' changes a job, and 'drover config' the cluster",
        quote(verb));
  }
  DROVER_TRY(const std::vector<JobId> ids,
             parse_ids(replace_all(lowercase(join(rest, ",")), "jobid=", "")));
  DROVER_TRY(Client client, connect());
  Control change{kVerbs.at(verb)};
  if (verb == "uhold") {
    change.holds = HoldKinds{.by_user = true};
  }
  return control_each(client, change, ids,
                      [](const JobId& /*id*/, const Error& error) { return report_error(error); });
}

}  // namespace

constexpr Program kScontrol{"scontrol", R"(Usage: scontrol [-o] show job [ID]
       scontrol show hostnames [LIST] | show hostlist LIST
       scontrol hold | release | requeue | suspend | resume ID,...
)",
                            scontrol};

}  // namespace drover::frontend::slurm
