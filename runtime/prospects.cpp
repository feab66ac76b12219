#include "runtime/prospects.hpp"

#include "actors/recovery.hpp"
#include "core/job.hpp"
#include "planner/diagnosis.hpp"
#include "planner/openings.hpp"
#include "planner/standings.hpp"

namespace drover {

std::unique_ptr<Forecast> forecast_from(const Reader& reader, const Policy& policy, Time now) {
  // No server has epoch 0, so restored allocations keep their ids to themselves.
  Planner planner = experienced_planner(reader, policy, Epoch{0}, now);
  for (NodeRecord& node : reader.nodes()) {
    planner.update({std::move(node)}, now);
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

Shares describe_shares(const Reader& reader, const Policy& policy, Time now) {
  return find_shares(forecast_from(reader, policy, now)->planner());
}

Openings describe_openings(const Reader& reader, const Policy& policy, const Credentials& who,
                           Time now) {
  const std::unique_ptr<Forecast> forecast = forecast_from(reader, policy, now);
  forecast->begin({}, 0);
  return find_openings(forecast->planner(), who);
}

}  // namespace drover
