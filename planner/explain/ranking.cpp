#include "planner/explain/ranking.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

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

// The owner's jobs swap places among themselves by their --priority. So this first counts the
// owner's jobs that go before it, which tells which of the owner's positions it gets. Then it
// counts the other jobs that rank above that position.
uint64_t count_starts_ahead(PlannerState& state, const Demand& job) {
  using Order = std::pair<bool, Rank>;
  const PendingQueue& pending = state.pending;
  Association& association = state.associations.of(job.who);
  const auto order_of = [&](const Candidate& one) {
    const bool is_past_limit = pending.starts(one.job) > 0 &&
                               pending.promised_starts(one.job) == 0 &&
                               !one.association->load_for(*one.needs)
                                    .is_within(one.association->headroom(LimitTier::soft));
    return Order(is_past_limit, pending.rank(one));
  };
  const auto may_swap_places = [&](const Candidate& one) {
    return one.association == &association && one.needs->boost == job.needs.boost;
  };
  const Duration guess = state.predictor.guess(job.who.user, job.needs);
  const Order own = order_of(pending.starts(job.job) > 0
                                 ? pending.candidate(job.job)
                                 : Candidate{.job = job.job,
                                             .association = &association,
                                             .needs = &job.needs,
                                             .inputs = pending.priorities().inputs_of(
                                                 job.needs, guess, job.since, value_of(job.job))});
  uint64_t ahead = 0;
  std::map<Order, uint64_t> positions = {{own, 1}};
  pending.for_each([&](const Candidate& other, uint32_t starts) {
    if (may_swap_places(other) && other.job != job.job) {
      positions[order_of(other)] += starts;
      ahead += std::pair(-other.needs->own_priority, order_of(other)) <
                       std::pair(-job.needs.own_priority, own)
                   ? starts
                   : 0;
    }
  });
  const auto position =
      std::ranges::find_if(positions, [&, passed = uint64_t{0}](const auto& one) mutable {
        return (passed += one.second) > ahead;
      });
  pending.for_each([&](const Candidate& other, uint32_t starts) {
    ahead += !may_swap_places(other) && order_of(other) < position->first ? starts : 0;
  });
  return ahead;
}

Ranking find_ranking(Planner& planner, Time now) {
  PlannerState& state = planner.state();
  state.now = now;
  state.pending.set_time(now);
  std::vector<std::pair<Rank, RankedJob>> jobs;
  state.pending.for_each([&](const Candidate& job, uint32_t starts) {
    const bool is_within =
        job.association->load_for(*job.needs).is_within(job.association->headroom(LimitTier::hard));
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
