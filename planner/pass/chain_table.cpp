#include "planner/pass/chain_table.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace drover {
namespace {

/// This many short jobs in a row are taken as a sign that more will follow.
constexpr uint32_t kLeastStreak = 4;
constexpr double kMostFollowers = 16;
/// With more slots than this taking short jobs, the server is the limit and not the wait for it.
constexpr size_t kMostOpenChains = 256;

}  // namespace

void ChainTable::learn_run(const PlannedJob& job, Duration ran, Time now) {
  if (!patience_ || ran > *patience_ / 2) {
    streaks_.erase(job.association);
    return;
  }
  Streak& streak = streaks_[job.association];
  if (streak.needs != job.needs || now - streak.last_end > *patience_) {
    streak = {job.needs, 0, ran};
  }
  streak.length = std::min(streak.length + 1, kLeastStreak);
  streak.mean_run += (ran - streak.mean_run) / kLeastStreak;
  streak.last_end = now;
}

size_t ChainTable::depth_for(const PlannedJob& job, Time now) const {
  const auto found = streaks_.find(job.association);
  if (found == streaks_.end()) {
    return 0;
  }
  // A job that must not run twice would be lost with a node that may or may not have started it.
  const Streak& streak = found->second;
  if (streak.length < kLeastStreak || now - streak.last_end > patience() ||
      streak.needs != job.needs || !job.needs.is_rerunnable || job.needs.may_extend) {
    return 0;
  }
  // The followers are to last for an eighth of their patience, so that few of them run out of it.
  const double depth = Seconds(patience()) / 8 / std::max<Seconds>(streak.mean_run, Duration(1));
  return static_cast<size_t>(std::min(std::ceil(depth), kMostFollowers));
}

bool ChainTable::has_room() const { return open_.size() < kMostOpenChains; }

void ChainTable::add(const Run& head, bool is_open) {
  const AllocationId chain = head.chain.value();
  head_by_chain_[chain] = head.id;
  for (const Follower& follower : head.followers) {
    chain_by_follower_[follower.id] = chain;
  }
  if (is_open) {
    open_.insert(chain);
    changed_.insert(chain);
  }
}

void ChainTable::add_follower(Run& head, const Follower& follower) {
  head.followers.push_back(follower);
  chain_by_follower_[follower.id] = head.chain.value();
}

std::optional<AllocationId> ChainTable::head_of_chain(AllocationId chain) const {
  const auto found = head_by_chain_.find(chain);
  return found == head_by_chain_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<AllocationId> ChainTable::head_before(AllocationId follower) const {
  const auto found = chain_by_follower_.find(follower);
  return found == chain_by_follower_.end() ? std::nullopt : head_of_chain(found->second);
}

void ChainTable::remove(Run& head, AllocationId allocation, bool has_run) {
  const AllocationId chain = head.chain.value();
  if (!has_run) {
    streaks_.erase(head.holder.association);
  }
  changed_.insert(chain);
  if (allocation != head.id) {
    std::erase_if(head.followers, [&](const Follower& one) { return one.id == allocation; });
    chain_by_follower_.erase(allocation);
  } else if (!head.followers.empty()) {
    head_by_chain_[chain] = head.followers.front().id;
    chain_by_follower_.erase(head.followers.front().id);
  } else {
    head_by_chain_.erase(chain);
    open_.erase(chain);
  }
}

std::vector<AllocationId> ChainTable::take_changed() {
  std::vector<AllocationId> heads;
  for (const AllocationId chain : std::exchange(changed_, {})) {
    if (open_.contains(chain)) {
      heads.push_back(head_by_chain_.at(chain));
    }
  }
  return heads;
}

}  // namespace drover
