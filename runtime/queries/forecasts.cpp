#include "runtime/queries/forecasts.hpp"

#include "actors/job/job.hpp"
#include "actors/system/recovery.hpp"
#include "planner/explain/backfill_windows.hpp"
#include "planner/explain/diagnosis.hpp"
#include "planner/explain/ranking.hpp"

namespace drover {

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
  for (const auto& [number, allocation, start] :
       forecast_from(reader, policy, now)->starts_until(now + horizon, kMostRuns + 1)) {
    add({number}, allocation, start, false);
  }
  return plan;
}

}  // namespace drover
