// The part of Pass that launches jobs ahead.

#include <algorithm>

#include "planner/pass/pass.hpp"

namespace drover {
namespace {

/// An attempt keeps its supervisor until its result is acknowledged, so each follower can cost its
/// node two more processes.
constexpr size_t kMostFollowersOnNode = 32;

}  // namespace

void Pass::extend_chains() {
  PlannerState& state = *state_;
  const std::vector<AllocationId> heads = state.chains.take_changed();
  // A chain never gives its cores up, so it must stop growing once any other kind of job has a
  // claim on them. A promise to one of the short jobs themselves would only keep that job back.
  const auto must_be_kept = [&](const Promise& promise) {
    return promise.is_persistent || state.chains.depth_for(promise.holder, state.now) == 0;
  };
  if (heads.empty() || !stuck_.empty() || std::ranges::any_of(state.promises, must_be_kept)) {
    return;
  }
  state.withdraw_all();
  std::optional<Pick> next = next_head(LimitTier::soft);
  for (const AllocationId id : heads) {
    Run& head = *state.runs.find(id);
    const size_t depth = may_extend(head) ? std::min(state.chains.depth_for(head.holder, state.now),
                                                     most_followers(head))
                                          : 0;
    while (next && head.followers.size() < depth &&
           next->job.association == head.holder.association &&
           *next->job.needs == head.holder.needs &&
           !state.choosing.contains(job_of_entry(next->job.job))) {
      PlannedJob job = next->job.planned_job();
      commit_pick(*next);
      applier_.follow(head, std::move(job));
      next = next_head(LimitTier::soft);
    }
  }
}

size_t Pass::most_followers(const Run& head) const {
  const size_t runs = state_->runs.on_node(head.placements.front().node).size();
  return std::max<size_t>(kMostFollowersOnNode / runs, 1);
}

bool Pass::may_extend(const Run& head) const {
  const Time now = state_->now;
  const Duration patience = state_->chains.patience();
  const auto is_open_from = [&](Time start) {
    return state_->cluster.is_open(head.placements, head.holder.access, start,
                                   head.holder.needs.time_limit);
  };
  return head.phase == Run::Phase::running && now - head.start < patience && is_open_from(now) &&
         is_open_from(now + patience);
}

}  // namespace drover
