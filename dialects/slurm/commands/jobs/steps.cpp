#include "dialects/slurm/commands/jobs/steps.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "dialects/slurm/commands/jobs/request.hpp"
#include "dialects/slurm/commands/jobs/states.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

StepRecord script_step(const JobStatus& status) {
  const NodeShare& first = status.allocation.value().shares.front();
  const Outcome& outcome = status.outcome;
  return {.name = "batch",
          .nodes = {first.node},
          .tasks = 1,
          .resources = first.resources,
          .started = status.started.value(),
          .ended = is_on_node(status.state) ? std::nullopt : status.ended,
          .reason = outcome.reason,
          .exit_code = outcome.exit_code,
          .signal = outcome.signal,
          .usage = outcome.usage};
}

void deduct(std::optional<Usage>& whole, const std::optional<Usage>& part) {
  if (whole && part) {
    whole->cpu -= std::min(whole->cpu, part->cpu);
    if (whole->system_cpu) {
      whole->system_cpu = std::clamp(*whole->system_cpu - part->system_cpu.value_or(Duration(0)),
                                     Duration(0), whole->cpu);
    }
  }
}

/// A step that asks for no memory or no GPUs may use all that the job has on its nodes.
StepRecord with_shared_resources(StepRecord step, const Allocation& allocation) {
  const std::set<std::string_view> nodes(step.nodes.begin(), step.nodes.end());
  Resources offered;
  for (const NodeShare& share : allocation.shares) {
    if (nodes.contains(share.node)) {
      offered += share.resources;
    }
  }
  Resources& own = step.resources;
  own.memory = own.memory.count > 0 ? own.memory : offered.memory;
  own.others = own.others.amounts.empty() ? offered.others : own.others;
  return step;
}

using S = const StepRow&;

constexpr auto kStepFields = std::to_array<Field<StepRow>>({
    {'i', "stepid", "STEPID", [](S step) { return step.id(); }},
    {0, "jobid", "JOB_ID", [](S step) { return step.row->raw_id(); }},
    {0, "arrayjobid", "ARRAY_JOB_ID",
     [](S step) { return std::to_string(value_of(step.row->job->id.number)); }},
    {0, "arraytaskid", "ARRAY_TASK_ID", [](S step) { return text_or(step.row->members, "N/A"); }},
    {0, "cluster", "CLUSTER", [](S step) { return step.row->cluster(); }},
    {'j', "stepname", "NAME", [](S step) { return text_or(step.record.name); }, Ordering::text},
    {0, "stepstate", "STATE", [](S step) { return std::string(state_of(step.record).full); }},
    {'P', "partition", "PARTITION", [](S step) { return step.row->spec().queue; }, Ordering::text},
    {'u', "username", "USER", [](S step) { return step.row->job->definition.owner; },
     Ordering::text},
    {'U', "userid", "UID", [](S step) { return user_number(step.row->job->definition.owner); }},
    {'N', "nodes", "NODELIST", [](S step) { return compress_hosts(step.record.nodes); },
     Ordering::numbers, Overflow::show_nodes},
    {'A', "numtasks", "TASKS", [](S step) { return std::to_string(step.record.tasks); }},
    {0, "numcpus", "NUM_CPUS",
     [](S step) { return std::to_string(step.is_batch ? 0 : step.record.resources.cores); }},
    {'l', "timelimit", "TIME_LIMIT",
     [](S step) { return span_or(step.record.time_limit, "UNLIMITED"); }, Ordering::spans,
     Overflow::show},
    {'M', "timeused", "TIME", [](S step) { return format_span(step.run_time()); }, Ordering::spans,
     Overflow::show},
    {'S', "starttime", "START_TIME", [](S step) { return format_time(step.record.started); }},
});

}  // namespace

std::string StepRow::suffix() const { return is_batch ? "batch" : std::to_string(record.number); }

Duration StepRow::run_time() const {
  return is_batch
             ? row->run_time()
             : std::max(record.ended.value_or(row->context->now) - record.started, Duration(0));
}

std::vector<StepRow> steps_of(const Row& row, const Targets& targets) {
  const JobStatus& status = row.status();
  std::vector<StepRow> steps;
  if (!status.started || !status.allocation) {
    return steps;
  }
  if (is_batch(row.spec())) {
    steps.push_back({&row, script_step(status), true});
  }
  for (const auto& [attempt, step] : row.steps) {
    if (attempt.number == status.attempts) {
      steps.push_back({&row, with_shared_resources(step, *status.allocation)});
      if (steps.front().is_batch) {
        deduct(steps.front().record.usage, step.usage);
      }
    }
  }
  if (!targets.names_whole(*row.job)) {
    std::erase_if(steps, [&](S step) { return !targets.names(*row.job, step.suffix()); });
  }
  return steps;
}

Result<> visit_running_steps(Client& client, JobFilter filter,
                             const std::function<void(const StepRow&)>& visit) {
  filter.states = {"R", "S", "CG"};
  const RowQuery query{.filter = std::move(filter), .needs_steps = true};
  DROVER_CHECK(visit_rows(client, query, [&](const Row& row) {
    for (const StepRow& step : steps_of(row, query.filter.targets)) {
      if (!step.record.ended) {
        visit(step);
      }
    }
  }));
  return {};
}

std::span<const Field<StepRow>> step_fields() { return kStepFields; }

}  // namespace drover::frontend::slurm
