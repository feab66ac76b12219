#include <algorithm>
#include <map>

#include "client/connection/queries.hpp"
#include "client/text/escapes.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/jobs/rows.hpp"
#include "dialects/slurm/values.hpp"
#include "os/accounts.hpp"

namespace drover::frontend::slurm {
namespace {

using R = const Row&;

std::string or_null(const std::string& text) {
  return text.empty() ? "(null)" : escape_bytes(text);
}

std::string date_or(const std::optional<Time>& time, const char* otherwise) {
  return time ? format_date(*time) : otherwise;
}

std::vector<NodeShare> shares_of(R row) {
  return row.status().started ? row.status().allocation.value().shares : std::vector<NodeShare>{};
}

std::string node_list(R row) {
  std::vector<std::string> nodes;
  std::ranges::transform(shares_of(row), std::back_inserter(nodes), &NodeShare::node);
  return compress_hosts(nodes);
}

std::string node_count(R row) {
  uint64_t nodes = shares_of(row).size();
  for (const Chunk& chunk : nodes == 0 ? row.spec().resources.chunks : std::vector<Chunk>{}) {
    nodes += chunk.may_share_node ? 0 : chunk.count;
  }
  return std::to_string(std::max<uint64_t>(nodes, 1));
}

std::string core_count(R row) {
  uint64_t cores = 0;
  std::ranges::for_each(shares_of(row),
                        [&](const NodeShare& share) { cores += share.resources.cores; });
  return std::to_string(cores == 0 ? row.spec().resources.totals().cores : cores);
}

std::string task_count(R row) {
  uint64_t tasks = 0;
  for (const Chunk& chunk : row.spec().resources.chunks) {
    tasks += uint64_t{chunk.count} * chunk.slots.value_or(1);
  }
  return std::to_string(std::max<uint64_t>(tasks, 1));
}

std::string failure_reason(const Outcome& outcome) {
  static const std::map<Reason, std::string> kReasons = {
      {Reason::time_limit, "TimeLimit"},
      {Reason::memory_limit, "OutOfMemory"},
      {Reason::dependency, "DependencyNeverSatisfied"},
      {Reason::lost, "NodeDown"},
      {Reason::exited, "NonZeroExitCode"},
      {Reason::bad_command, "JobLaunchFailure"},
      {Reason::bad_output, "JobLaunchFailure"}};
  const auto found = kReasons.find(outcome.reason);
  return found == kReasons.end() ? "None" : found->second;
}

std::string reason(R row) {
  const JobStatus& status = row.status();
  switch (status.state) {
    case State::held:
      return status.is_held_by_operator || status.system_hold ? "JobHeldAdmin" : "JobHeldUser";
    case State::waiting:
      return row.spec().start_after > row.now ? "BeginTime" : "Dependency";
    case State::queued:
      return row.is_first_in_queue ? "Resources" : "Priority";
    case State::succeeded:
      return "None";
    case State::running:
    case State::suspended:
    case State::exiting:
    case State::failed:
    case State::cancelled:
      return failure_reason(status.outcome);
    case State::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

std::string reason_or_nodes(R row) {
  const State state = row.status().state;
  return state < State::running || state == State::failed ? "(" + reason(row) + ")"
                                                          : node_list(row);
}

std::string end_time(R row) {
  if (row.status().ended || !row.status().started) {
    return date_or(row.status().ended, "N/A");
  }
  return row.time_limit()
             ? format_date(*row.status().started + row.status().suspended_for + *row.time_limit())
             : "NONE";
}

std::string memory_per_node(R row) {
  const uint64_t megabytes =
      footprint_of(row.spec().resources).parts.front().each.memory.count / mebibytes(1).count;
  return megabytes % 1024 == 0 ? fmt::format("{}{}", megabytes / 1024, megabytes == 0 ? "" : "G")
                               : fmt::format("{}M", megabytes);
}

std::string dependency(R row) {
  constexpr std::array kTypes = {"after", "afterok", "afternotok", "afterany"};
  std::vector<std::string> clauses;
  for (const Dependency& one :
       row.status().state == State::waiting || row.status().awaits_dependencies
           ? row.spec().dependencies
           : std::vector<Dependency>{}) {
    clauses.push_back(fmt::format("{}:{}(unfulfilled)",
                                  one.memberwise ? "aftercorr" : kTypes.at(value_of(one.condition)),
                                  id_text(one.parent)));
  }
  return or_null(join(clauses, ","));
}

std::string exit_code(R row) {
  const Outcome& outcome = has_ended(row.status().state) ? row.status().outcome : Outcome{};
  const bool never_ran = row.status().state == State::failed && !outcome.exit_code;
  return outcome.signal ? fmt::format("0:{}", *outcome.signal)
                        : fmt::format("{}:0", outcome.exit_code.value_or(never_ran ? 1 : 0));
}

std::string path(R row, const std::string& pattern) {
  return is_redacted(*row.job) ? "(null)"
                               : escape_bytes(resolve_path(*row.job, pattern, *row.server));
}

std::string user_number(R row) {
  const auto identity = os::find_identity(row.job->definition.owner);
  return identity ? std::to_string(identity->uid) : "N/A";
}

std::string gpus(R row) {
  const uint64_t count = footprint_of(row.spec().resources).parts.front().each.others.of(kGpus);
  return count == 0 ? "N/A" : fmt::format("gres:gpu:{}", count);
}

std::string own_number(R row) {
  const JobView& job = *row.job;
  if (row.is_group) {
    return std::to_string(value_of(job.id.number));
  }
  // Members have numbers of their own only in an array that was submitted in Slurm's dialect.
  return job.definition.first_member_number ? to_string(JobId{number_of(job.definition, job.id)})
                                            : row.id();
}

constexpr auto kJobFields = std::to_array<JobField>({
    {'i', "jobarrayid", "JOBID", [](R row) { return row.id(); }},
    {'A', "jobid", "JOBID", own_number},
    {'F', "arrayjobid", "ARRAY_JOB_ID",
     [](R row) { return std::to_string(value_of(row.job->id.number)); }},
    {'K', "arraytaskid", "ARRAY_TASK_ID",
     [](R row) { return row.members.empty() ? "N/A" : row.members; }},
    {'t', "statecompact", "ST", [](R row) { return std::string(state_of(row.status()).brief); }},
    {'T', "state", "STATE", [](R row) { return std::string(state_of(row.status()).full); }},
    {'r', "reason", "REASON", reason},
    {'R', "reasonlist", "NODELIST(REASON)", reason_or_nodes},
    {'N', "nodelist", "NODELIST", node_list},
    {'B', "batchhost", "EXEC_HOST",
     [](R row) { return row.status().started ? shares_of(row).front().node : "n/a"; }},
    {'j', "name", "NAME", [](R row) { return escape_bytes(row.spec().name); }},
    {'u', "username", "USER", [](R row) { return row.job->definition.owner; }},
    {'U', "userid", "UID", user_number},
    {'g', "groupname", "GROUP", [](R row) { return or_null(row.spec().group); }},
    {'P', "partition", "PARTITION", [](R row) { return row.spec().queue; }},
    {'a', "account", "ACCOUNT", [](R row) { return or_null(row.spec().account); }},
    {'q', "qos", "QOS", [](R row) { return or_null(row.spec().qos); }},
    {'v', "reservation", "RESERVATION", [](R row) { return or_null(row.spec().reservation); }},
    {'k', "comment", "COMMENT",
     [](R row) { return or_null(row.spec().label("comment").value_or("")); }},
    {'w', "wckey", "WCKEY", [](R row) { return or_null(row.spec().label("wckey").value_or("")); }},
    {'D', "numnodes", "NODES", node_count},
    {'C', "numcpus", "CPUS", core_count},
    {0, "numtasks", "TASKS", task_count},
    {'m', "minmemory", "MIN_MEMORY", memory_per_node},
    {'b', "tres-per-node", "TRES_PER_NODE", gpus},
    {'l', "timelimit", "TIME_LIMIT",
     [](R row) { return row.time_limit() ? format_span(*row.time_limit()) : "UNLIMITED"; }},
    {'L', "timeleft", "TIME_LEFT",
     [](R row) {
       return row.time_limit()
                  ? format_span(std::max(*row.time_limit() - row.run_time(), Duration(0)))
                  : "UNLIMITED";
     }},
    {'M', "timeused", "TIME", [](R row) { return format_span(row.run_time()); }},
    {'V', "submittime", "SUBMIT_TIME",
     [](R row) { return format_date(row.job->definition.submitted); }},
    {'S', "starttime", "START_TIME",
     [](R row) {
       return date_or(row.status().started ? row.status().started : row.spec().start_after, "N/A");
     }},
    {'e', "endtime", "END_TIME", end_time},
    {'E', "dependency", "DEPENDENCY", dependency},
    {'y', "nice", "NICE", [](R row) { return std::to_string(-row.spec().priority); }},
    {'Z', "workdir", "WORK_DIR", [](R row) { return path(row, row.spec().command.directory); }},
    {0, "stdout", "STDOUT", [](R row) { return path(row, row.spec().command.output); }},
    {0, "stderr", "STDERR",
     [](R row) { return path(row, row.spec().command.error.value_or(row.spec().command.output)); }},
    {0, "exit_code", "EXIT_CODE", exit_code},
    {0, "restartcnt", "RESTART_COUNT",
     [](R row) { return std::to_string(row.status().attempts - (row.status().started ? 1 : 0)); }},
});

}  // namespace

std::span<const JobField> job_fields() { return kJobFields; }

std::string field(const Row& row, std::string_view name) {
  const auto* found = std::ranges::find(kJobFields, name, &JobField::name);
  DROVER_ASSERT(found != kJobFields.end());
  return found->value(row);
}

}  // namespace drover::frontend::slurm
