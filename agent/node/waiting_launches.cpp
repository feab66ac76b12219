#include "agent/node/waiting_launches.hpp"

#include <utility>

namespace drover {

void WaitingLaunches::add(ChainedLaunchOrder launch) {
  const AttemptId attempt = launch.order.attempt;
  next_after_[launch.after.value()] = attempt;
  deadlines_.push_back({attempt, launch.allocation, launch.patience});
  launches_[attempt] = std::move(launch);
}

std::optional<ChainedLaunchOrder> WaitingLaunches::take(const AttemptId& attempt) {
  auto taken = launches_.extract(attempt);
  if (taken.empty()) {
    return std::nullopt;
  }
  next_after_.erase(taken.mapped().after.value());
  return std::move(taken.mapped());
}

std::optional<ChainedLaunchOrder> WaitingLaunches::take_next(const AttemptId& attempt) {
  const auto next = next_after_.find(attempt);
  return next == next_after_.end() ? std::nullopt : take(AttemptId(next->second));
}

std::optional<ChainedLaunchOrder> WaitingLaunches::take_overdue(Uptime now) {
  for (auto last = deadlines_.rbegin(); last != deadlines_.rend() && !last->due; ++last) {
    last->due = now + last->patience;
  }
  for (; !deadlines_.empty(); deadlines_.pop_front()) {
    const Deadline& first = deadlines_.front();
    if (const auto found = launches_.find(first.attempt);
        found != launches_.end() && found->second.allocation == first.allocation) {
      return first.due <= now ? take(first.attempt) : std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace drover
