#include "planner/forecast.hpp"

#include <algorithm>

#include "core/job.hpp"
#include "core/limits.hpp"

namespace drover {
namespace {

/// Bounds the time that one question can take.
constexpr size_t kMostStarts = 250'000;

}  // namespace

// No server has epoch 0, so restored allocations keep their ids to themselves.
Forecast::Forecast(const Policy& policy, const std::vector<NodeRecord>& nodes)
    : planner_(policy, Epoch{0}) {
  for (const NodeRecord& node : nodes) {
    planner_.update({node});
  }
}

void Forecast::add_queued(const JobDefinition& definition, const JobStatus& status) {
  const Demand demand = demand_of(definition, status);
  const int64_t queued = status.census()[State::queued];
  planner_.want(demand);
  queued_.emplace_back(planner_.rank_of(demand), queued);
  if (queued > demand.starts) {
    backlogs_[demand.job] = {demand, queued - demand.starts};
  }
}

void Forecast::add_running(const JobDefinition& definition, const JobStatus& status) {
  ends_.emplace(planner_.restore(definition.spec, status),
                std::pair(definition.number, status.allocation.value().id));
}

uint64_t Forecast::jobs_ahead_of(const Demand& demand) const {
  const Rank own = planner_.rank_of(demand);
  int64_t ahead = 0;
  for (const auto& [rank, jobs] : queued_) {
    ahead += rank < own ? jobs : 0;
  }
  return static_cast<uint64_t>(ahead);
}

Forecast::Start Forecast::start_of(JobNumber job, uint64_t members_ahead, Time now) {
  for (size_t starts = 0; starts < kMostStarts && now < limits::kLatestTime;) {
    if (arrival_ && arrival_->second <= now) {
      planner_.want(arrival_->first);
      arrival_.reset();
    }
    for (const Planner::Start& start : planner_.plan(now)) {
      if (start.job == job && members_ahead-- == 0) {
        return {.time = now};
      }
      ends_.emplace(start.end, std::pair(start.job, start.allocation.id));
      ++starts;
    }
    const Time next = std::min(ends_.empty() ? kNever : ends_.begin()->first,
                               arrival_ ? arrival_->second : kNever);
    if (next == kNever) {
      return {.doubt = Doubt::no_end_in_sight};
    }
    now = std::max(now, next);
    for (; !ends_.empty() && ends_.begin()->first <= now; ends_.erase(ends_.begin())) {
      const auto [ended, allocation] = ends_.begin()->second;
      finish(ended, allocation);
    }
  }
  return {.doubt = Doubt::too_far_ahead};
}

void Forecast::finish(JobNumber job, AllocationId allocation) {
  planner_.release({allocation});
  if (const auto backlog = backlogs_.find(job);
      backlog != backlogs_.end() && backlog->second.members-- > 0) {
    backlog->second.demand.starts = planner_.starts_wanted(job) + 1;
    planner_.want(backlog->second.demand);
  }
}

}  // namespace drover
