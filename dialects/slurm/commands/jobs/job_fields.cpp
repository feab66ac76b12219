#include "dialects/slurm/commands/jobs/job_fields.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "client/connection/queries.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/jobs/reasons.hpp"
#include "dialects/slurm/commands/jobs/request.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

using R = const Row&;

std::string node_list(R row) { return compress_hosts(nodes_of(row.status())); }

std::string reason_or_nodes(R row) {
  const State state = row.status().state;
  return state < State::running || state == State::failed ? fmt::format("({})", reason_of(row))
                                                          : node_list(row);
}

const PlannedRun* planned_run(R row) {
  return row.status().state == State::queued && !row.is_throttled
             ? row.context->forecasts->planned_run(row.job->id.number)
             : nullptr;
}

/// When it started, or is expected to. A job that ended without running starts at its end.
std::optional<Time> start_of(R row) {
  const JobStatus& status = row.status();
  if (status.started || has_ended(status.state)) {
    return status.started ? status.started : status.ended;
  }
  if (const PlannedRun* run = planned_run(row)) {
    return run->start;
  }
  return status.state == State::waiting ? row.eligible() : std::nullopt;
}

std::string end_time(R row) {
  if (has_ended(row.status().state)) {
    return time_or(row.status().ended, "N/A");
  }
  const std::optional<Time> start = start_of(row);
  if (!start) {
    return "N/A";
  }
  return row.time_limit() ? format_time(*start + row.status().suspended_for + *row.time_limit())
                          : "NONE";
}

std::string planned_nodes(R row) {
  std::vector<std::string> nodes;
  if (const PlannedRun* run = planned_run(row)) {
    std::ranges::transform(run->shares, std::back_inserter(nodes), &NodeShare::node);
  }
  return text_or(compress_hosts(nodes));
}

constexpr double kTopPriority = std::numeric_limits<uint32_t>::max();

/// Zero means "held" in Slurm, so every other job has at least 1.
std::optional<double> priority(R row) {
  const State state = row.status().state;
  if (state != State::queued) {
    return state == State::held ? 0 : 1;
  }
  const auto points = row.context->forecasts->priority(row.job->id.number);
  return points ? std::optional(std::clamp(std::round(*points), 1.0, kTopPriority)) : std::nullopt;
}

std::string whole_priority(R row) {
  const auto points = priority(row);
  return points ? fmt::format("{:.0f}", *points) : "N/A";
}

std::string fractional_priority(R row) {
  const auto points = priority(row);
  return points ? fmt::format("{:.14f}", *points / kTopPriority) : "N/A";
}

std::string least_memory(R row) {
  const TaskShape shape = shape_of(row.spec());
  const auto per_node = std::ranges::find(shape.per_node, kMemory, &Amount::resource);
  return row.context->units.megabytes(shape.memory_per_core.value_or(
      Bytes{per_node == shape.per_node.end() ? 0 : per_node->value}));
}

std::string gres_or_none(const std::vector<Amount>& amounts) {
  Resources resources;
  for (const auto& [name, amount] : amounts) {
    resources.add(name, amount);
  }
  return text_or(format_gres(resources.others, "gres:"), "N/A");
}

std::string licences(R row) {
  std::vector<std::string> items;
  for (const auto& [name, count] : row.spec().resources.licences) {
    items.push_back(fmt::format("{}:{}", name, count));
  }
  return text_or(join(items, ","));
}

std::string path(R row, const std::string& pattern) {
  return text_or(is_redacted(*row.job) ? "" : resolve_path(*row.job, pattern, row.cluster()));
}

std::string command(R row) {
  // The process of a job of srun or salloc only holds its nodes.
  std::vector<std::string> words =
      row.spec().label("allocator") ? std::vector<std::string>{} : row.spec().command.arguments;
  if (const auto script = row.spec().label("command")) {
    words.insert(words.begin(), *script);
  }
  return text_or(join(words, " "));
}

std::string label(R row, std::string_view name) {
  return text_or(row.spec().label(name).value_or(""));
}

std::string time_left(R row) {
  const auto limit = row.time_limit();
  return limit ? format_span(std::max(*limit - row.run_time(), Duration(0))) : "UNLIMITED";
}

std::string deadline(R row) {
  const JobSpec& spec = row.spec();
  return spec.start_before ? format_time(*spec.start_before + spec.time_limit.value_or(Duration(0)))
                           : time_or(spec.deadline, "N/A");
}

std::string pending_time(R row) {
  const Time end = row.status().started.value_or(row.status().ended.value_or(row.context->now));
  return std::to_string(whole_seconds(std::max(end - row.job->definition.submitted, Duration(0))));
}

std::string cores(R row) { return std::to_string(allocated(*row.job).resources.cores); }
std::string nodes(R row) { return std::to_string(node_count(*row.job)); }
std::string eligible_time(R row) { return time_or(row.eligible(), "N/A"); }
std::string gres_per_node(R row) { return gres_or_none(shape_of(row.spec()).per_node); }
std::string digit(bool is_set) { return is_set ? "1" : "0"; }

using JobField = Field<Row>;

constexpr auto kJobFields = std::to_array<JobField>({
    // Who it is.
    {'i', "jobarrayid", "JOBID", [](R row) { return row.id(); }},
    {'A', "jobid", "JOBID", [](R row) { return row.raw_id(); }},
    {'F', "arrayjobid", "ARRAY_JOB_ID",
     [](R row) { return std::to_string(value_of(row.job->id.number)); }},
    {'K', "arraytaskid", "ARRAY_TASK_ID", [](R row) { return text_or(row.members, "N/A"); }},
    {'j', "name", "NAME", [](R row) { return text_or(row.spec().name, ""); }, Ordering::text},
    {'u', "username", "USER", [](R row) { return row.job->definition.owner; }, Ordering::text},
    {'U', "userid", "UID", [](R row) { return user_number(row.job->definition.owner); }},
    {'g', "groupname", "GROUP", [](R row) { return text_or(row.spec().group); }, Ordering::text},
    {'G', "groupid", "GROUP", [](R row) { return group_number(row.spec().group); }},
    {'P', "partition", "PARTITION",
     [](R row) {
       return row.spec().other_queues.empty() ? row.spec().queue : join(queues_of(*row.job), ",");
     },
     Ordering::text},
    {'a', "account", "ACCOUNT", [](R row) { return text_or(row.spec().account); }, Ordering::text},
    {'q', "qos", "QOS", [](R row) { return text_or(row.spec().qos); }, Ordering::text},
    {'v', "reservation", "RESERVATION", [](R row) { return text_or(row.spec().reservation); }},
    {'k', "comment", "COMMENT", [](R row) { return label(row, "comment"); }},
    {'w', "wckey", "WCKEY", [](R row) { return label(row, "wckey"); }},
    {0, "cluster", "CLUSTER", [](R row) { return row.cluster(); }},
    {0, "allocnodes", "ALLOC_NODES", [](R row) { return text_or(row.job->definition.submit_host); }},
    // Its state.
    {'t', "statecompact", "ST", [](R row) { return std::string(state_of(row.status()).brief); },
     Ordering::text},
    {'T', "state", "STATE", [](R row) { return std::string(state_of(row.status()).full); }, Ordering::text},
    {'r', "reason", "REASON", [](R row) { return std::string(reason_of(row)); }},
    {'R', "reasonlist", "NODELIST(REASON)", reason_or_nodes, Ordering::numbers, Overflow::show_nodes},
    {'E', "dependency", "DEPENDENCY", [](R row) { return text_or(open_dependencies(row)); }},
    {'Q', "prioritylong", "PRIORITY", whole_priority},
    {'p', "priority", "PRIORITY",
     fractional_priority, Ordering::text},
    {'y', "nice", "NICE", [](R row) { return std::to_string(-row.spec().priority); }},
    {'N', "nodelist", "NODELIST", node_list, Ordering::numbers, Overflow::show_nodes},
    {'Y', "schednodes", "SCHEDNODES", planned_nodes, Ordering::numbers, Overflow::show_nodes},
    {'B', "batchhost", "EXEC_HOST",
     [](R row) { return row.status().started ? nodes_of(row.status()).front() : "n/a"; }},
    {0, "exit_code", "EXIT_CODE",
     [](R row) { return std::to_string(exit_status_of(row.status()).wait_status()); }},
    {0, "derivedec", "DERIVED_EC",
     [](R row) { return std::to_string(derived_exit_status(row).wait_status()); }},
    {0, "requeue", "REQUEUE", [](R row) { return digit(row.spec().rerunnable); }},
    {0, "restartcnt", "RESTART_COUNT",
     [](R row) { return std::to_string(row.status().attempts - (row.status().started ? 1 : 0)); }},
    // Its resources.
    {'D', "numnodes", "NODES", nodes},
    {0, "maxnodes", "MAX_NODES", nodes},
    {'C', "numcpus", "CPUS", cores},
    {0, "maxcpus", "MAX_CPUS", cores},
    {0, "numtasks", "TASKS", [](R row) { return std::to_string(task_count(row.spec())); }},
    {0, "cpus-per-task", "CPUS_PER_TASK",
     [](R row) { return std::to_string(shape_of(row.spec()).cores_per_task.value()); }},
    {0, "ntpernode", "NTASKS_PER_NODE",
     [](R row) { return std::to_string(shape_of(row.spec()).tasks_per_node.value_or(0)); }},
    {'c', "mincpus", "MIN_CPUS",
     [](R row) {
       const TaskShape shape = shape_of(row.spec());
       return std::to_string(shape.cores_per_task.value() * shape.tasks_per_node.value_or(1));
     }},
    {'m', "minmemory", "MIN_MEMORY", least_memory, Ordering::sizes},
    {'d', "mintmpdisk", "MIN_TMP_DISK",
     [](R row) { return row.context->units.megabytes(demands_of(row.spec()).disk); }, Ordering::sizes},
    {'f', "feature", "FEATURES",
     [](R row) { return text_or(join(demands_of(row.spec()).features, "&")); }},
    {'n', "reqnodes", "REQ_NODES",
     [](R row) { return text_or(compress_hosts(demands_of(row.spec()).hosts), ""); }},
    {'x', "excnodes", "EXC_NODES",
     [](R row) { return text_or(compress_hosts(demands_of(row.spec()).excluded), ""); }},
    {'W', "licenses", "LICENSES", licences},
    {'h', "oversubscribe", "OVER_SUBSCRIBE",
     [](R row) -> std::string { return row.spec().resources.is_exclusive ? "NO" : "OK"; }},
    {0, "tres-alloc", "TRES_ALLOC", [](R row) { return allocated(*row.job).text(); }},
    {'b', "tres-per-node", "TRES_PER_NODE", gres_per_node},
    {0, "gres", "TRES_PER_NODE", gres_per_node},
    {0, "tres-per-job", "TRES_PER_JOB",
     [](R row) { return gres_or_none(shape_of(row.spec()).request.job_wide); }},
    {0, "tres-per-task", "TRES_PER_TASK",
     [](R row) { return gres_or_none(shape_of(row.spec()).per_task); }},
    // Its times.
    {'l', "timelimit", "TIME_LIMIT", [](R row) { return span_or(row.time_limit(), "UNLIMITED"); },
     Ordering::spans, Overflow::show},
    {'L', "timeleft", "TIME_LEFT", time_left, Ordering::spans, Overflow::show},
    {'M', "timeused", "TIME", [](R row) { return format_span(row.run_time()); }, Ordering::spans, Overflow::show},
    {'V', "submittime", "SUBMIT_TIME",
     [](R row) { return format_time(row.job->definition.submitted); }},
    {0, "eligibletime", "ELIGIBLE_TIME", eligible_time},
    {0, "accruetime", "ACCRUE_TIME", eligible_time},
    {0, "pendingtime", "PENDING_TIME", pending_time},
    {'S', "starttime", "START_TIME", [](R row) { return time_or(start_of(row), "N/A"); }},
    {'e', "endtime", "END_TIME", end_time},
    {0, "deadline", "DEADLINE", deadline},
    // Its script and files.
    {0, "batchflag", "BATCH_FLAG", [](R row) { return digit(is_batch(row.spec())); }},
    {'o', "command", "COMMAND", command},
    {'Z', "workdir", "WORK_DIR", [](R row) { return path(row, row.spec().command.directory); }},
    {0, "stdin", "STDIN",
     [](R row) {
       return row.spec().command.input.empty() ? "/dev/null" : path(row, row.spec().command.input);
     }},
    {0, "stdout", "STDOUT", [](R row) { return path(row, row.spec().command.output); }},
    {0, "stderr", "STDERR",
     [](R row) { return path(row, row.spec().command.error.value_or(row.spec().command.output)); }},

    JobField::unused(0, "admin_comment", "ADMIN_COMMENT", "(null)"),
    JobField::unused(0, "allocsid", "ALLOC_SID", "0"),
    JobField::unused(0, "associd", "ASSOC_ID", "0"),
    JobField::unused(0, "boardspernode", "BOARDS_PER_NODE", "0"),
    JobField::unused(0, "burstbuffer", "BURST_BUFFER", "(null)"),
    JobField::unused(0, "burstbufferstate", "BURST_BUFFER_STATE", "(null)"),
    JobField::unused(0, "clusterfeature", "CLUSTER_FEATURES", "(null)"),
    JobField::unused(0, "container", "CONTAINER", "(null)"),
    JobField::unused('O', "contiguous", "CONTIGUOUS", "0"),
    JobField::unused('I', "cores", "CORES_PER_SOCKET", "*"),
    JobField::unused('X', "corespec", "CORE_SPEC", "N/A"),
    JobField::unused(0, "cpus-per-tres", "CPUS_PER_TRES", "N/A"),
    JobField::unused(0, "delayboot", "DELAY_BOOT", "0:00"),
    JobField::unused(0, "hetjobid", "HET_JOB_ID", "N/A"),
    JobField::unused(0, "hetjobidset", "HET_JOB_ID_SET", "N/A"),
    JobField::unused(0, "hetjoboffset", "HET_JOB_OFFSET", "N/A"),
    JobField::unused(0, "lastschedeval", "LAST_SCHED_EVAL", "N/A"),
    JobField::unused(0, "mcslabel", "MCSLABEL", "(null)"),
    JobField::unused(0, "mem-per-tres", "MEM_PER_TRES", "N/A"),
    JobField::unused(0, "mintime", "TIME_MIN", "0:00"),
    JobField::unused(0, "network", "NETWORK", "(null)"),
    JobField::unused(0, "ntperboard", "NTASKS_PER_BOARD", "0"),
    JobField::unused(0, "ntpercore", "NTASKS_PER_CORE", "N/A"),
    JobField::unused(0, "ntpersocket", "NTASKS_PER_SOCKET", "N/A"),
    JobField::unused(0, "origin", "ORIGIN", "NA"),
    JobField::unused(0, "originraw", "ORIGIN_RAW", "NA"),
    JobField::unused(0, "preempttime", "PREEMPT_TIME", "N/A"),
    JobField::unused(0, "prefer", "PREFER", "(null)"),
    JobField::unused(0, "profile", "PROFILE", "NotSet"),
    JobField::unused(0, "reboot", "REBOOT", "0"),
    JobField::unused(0, "reqswitch", "REQ_SWITCH", "0"),
    JobField::unused(0, "resizetime", "RESIZE_TIME", "N/A"),
    JobField::unused('z', "sct", "S:C:T", "*:*:*"),
    JobField::unused('s', "selectjobinfo", "", ""),
    JobField::unused(0, "siblingsactive", "ACTIVE_SIBLINGS", "NA"),
    JobField::unused(0, "siblingsactiveraw", "ACTIVE_SIBLINGS_RAW", "NA"),
    JobField::unused(0, "siblingsviable", "VIABLE_SIBLINGS", "NA"),
    JobField::unused(0, "siblingsviableraw", "VIALBLE_SIBLINGS_RAW", "NA"),  // As Slurm spells it.
    JobField::unused('H', "sockets", "SOCKETS_PER_NODE", "*"),
    JobField::unused(0, "sperboard", "SOCKETS_PER_BOARD", "0"),
    JobField::unused(0, "system_comment", "SYSTEM_COMMENT", "(null)"),
    JobField::unused('J', "threads", "THREADS_PER_CORE", "*"),
    JobField::unused(0, "tres-bind", "TRES_BIND", "N/A"),
    JobField::unused(0, "tres-freq", "TRES_FREQ", "N/A"),
    JobField::unused(0, "tres-per-socket", "TRES_PER_SOCKET", "N/A"),
    JobField::unused(0, "wait4switch", "WAIT4SWITCH", "0:00"),
});

}  // namespace

std::span<const Field<Row>> job_fields() { return kJobFields; }

std::string field(const Row& row, std::string_view name) {
  const JobField* found = find_field(job_fields(), name);
  DROVER_ASSERT(found != nullptr);
  return found->of(row);
}

ExitStatus derived_exit_status(const Row& row) {
  ExitStatus highest;
  for (const auto& [attempt, step] : row.steps) {
    if (attempt.number == row.status().attempts) {
      highest = std::max(highest, exit_status_of(step));
    }
  }
  return highest;
}

}  // namespace drover::frontend::slurm
