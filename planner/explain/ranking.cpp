#include "planner/explain/ranking.hpp"

#include <algorithm>
#include <iterator>

#include "planner/pass/planner_state.hpp"

namespace drover {

std::vector<PriorityPart> priority_of(PlannerState& state, const Demand& job) {
  std::vector<PriorityPart> parts =
      state.pending.priorities().parts(job, state.predictor.guess(job.who.user, job.needs));
  if (state.policy.has_fairshare()) {
    parts.push_back({"fairshare", state.associations.fairshare_points(
                                      state.associations.of(job.who), state.now)});
  }
  return parts;
}

Ranking find_ranking(Planner& planner, Time now) {
  PlannerState& state = planner.state();
  state.now = now;
  state.pending.set_time(now);
  std::vector<std::pair<Rank, RankedJob>> jobs;
  state.pending.for_each([&](const Candidate& job, uint32_t starts) {
    const bool is_within =
        load_of(job.needs->footprint).is_within(job.association->headroom(LimitTier::hard));
    jobs.emplace_back(
        state.pending.rank(job),
        RankedJob{job.job, priority_of(state, job.planned_job().demand(starts)), !is_within});
  });
  std::ranges::sort(jobs, {}, [](const auto& one) { return one.first; });
  Ranking ranking;
  ranking.jobs.reserve(jobs.size());
  for (auto& [rank, job] : jobs) {
    ranking.jobs.push_back(std::move(job));
  }
  return ranking;
}

FairshareTree find_fairshare_tree(Planner& planner) {
  const PlannerState& state = planner.state();
  FairshareTree shares = state.associations.fairshare().describe(state.now);
  if (state.policy.weights.fairshare == 0 && state.policy.fairshare.has_flat_targets()) {
    shares.branches.clear();
  }
  std::ranges::move(state.associations.targets().describe(state.now),
                    std::back_inserter(shares.branches));
  return shares;
}

}  // namespace drover
