#include "runtime/queries/forecasts.hpp"

#include <algorithm>

#include "actors/job/job.hpp"
#include "actors/queue/feasibility.hpp"
#include "actors/system/recovery.hpp"
#include "core/base/limits.hpp"
#include "planner/explain/backfill_windows.hpp"
#include "planner/explain/diagnosis.hpp"
#include "planner/explain/ranking.hpp"

namespace drover {
namespace {

Result<> check_queue_choices(const JobSpec& spec) {
  if (spec.other_queues.size() >= limits::kQueuesPerJob) {
    return fail(Fault::over_limit, "a job may name at most {} queues", limits::kQueuesPerJob);
  }
  for (const std::string& queue : spec.queue_names()) {
    JobSpec there = spec;
    if (queue != spec.queue) {
      there.move_to(queue);
    }
    DROVER_CHECK(validate(there));
    DROVER_CHECK(check_has_cores(footprint_of(there.resources)));
    if (std::ranges::count(spec.queue_names(), queue) > 1) {
      return fail(Fault::invalid, "the job names a queue twice");
    }
  }
  return {};
}

}  // namespace

std::unique_ptr<Forecast> forecast_from(const Reader& reader, const Policy& policy, Time now) {
  // No server has epoch 0, so the ids of this planner's allocations cannot clash with those of the
  // running jobs.
  Planner planner = planner_with_history(reader, policy, Epoch{0}, now);
  for (const NodeRecord& node : reader.nodes()) {
    planner.update({node.without_unknown_attempts()}, now);
  }
  auto forecast = std::make_unique<Forecast>(std::move(planner), now);
  reader.for_each_live_job([&](const JobDefinition& job, const JobStatus& status) {
    const Demand demand = demand_of(job, status);
    forecast->add_queued(demand, status);
    reader.for_each_attempt(job.number, status, [&](const JobId& /*id*/, const JobStatus& attempt) {
      forecast->add_running(demand, attempt, job.spec.extended_limit());
    });
  });
  return forecast;
}

FairshareTree describe_shares(const Reader& reader, const Policy& policy, Time now) {
  return find_fairshare_tree(forecast_from(reader, policy, now)->planner());
}

BackfillWindows describe_backfill_windows(const Reader& reader, const Policy& policy,
                                          const Credentials& who, Time now) {
  const std::unique_ptr<Forecast> forecast = forecast_from(reader, policy, now);
  forecast->begin({}, 0);
  return find_backfill_windows(forecast->planner(), who);
}

Result<ExpectedStart> forecast_job(const Reader& reader, const Policy& policy, JobDefinition job) {
  // The job comes from a client, and the planner relies on what a queue would have checked.
  DROVER_CHECK(check_queue_choices(job.spec));
  job.number = JobNumber{value_of(reader.meta().value_or(StoreMeta{}).last_job) + 1};
  Demand demand = demand_of(job, {});
  demand.starts = 1;
  demand.since = std::max(job.submitted, job.spec.start_after.value_or(Time{}));
  const std::unique_ptr<Forecast> forecast = forecast_from(reader, policy, job.submitted);
  forecast->add_arrival(demand);
  forecast->begin(job.number, 0);
  const auto [start, why_unknown] = forecast->run();
  const Forecast::PlannedStart& planned = forecast->watched_start();
  return ExpectedStart{start, std::string(why_unknown),
                       planned.other_queue.empty() ? job.spec.queue : planned.other_queue,
                       planned.allocation.shares};
}

Plan describe_plan(const Reader& reader, const Policy& policy, Duration horizon, Time now) {
  constexpr size_t kMostRuns = 20'000;
  Plan plan;
  JobDefinition job;
  size_t room = kMostRuns;
  const auto add = [&](const JobId& id, const Allocation& allocation, Time start,
                       bool has_started) {
    if (room == 0) {
      plan.is_cut_short = true;
      return;
    }
    --room;
    if (job.number != id.number) {
      job = reader.definition(id.number).value();
    }
    const auto& limit = allocation.time_limit;
    plan.runs.push_back({id, job.spec.name, job.owner, allocation.shares, start,
                         limit ? std::optional(start + *limit) : std::nullopt, has_started});
  };
  reader.for_each_running([&](const JobId& id, const JobStatus& attempt) {
    if (!attempt.has_lent_cores()) {
      add(id, attempt.allocation.value(), attempt.started.value() + attempt.suspended_for, true);
    }
  });
  room = kMostRuns;
  for (const auto& [number, allocation, start, other_queue] :
       forecast_from(reader, policy, now)->starts_until(now + horizon, kMostRuns + 1)) {
    add({number}, allocation, start, false);
  }
  return plan;
}

}  // namespace drover
