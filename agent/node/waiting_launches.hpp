#pragma once

#include <deque>
#include <map>
#include <optional>

#include "core/protocol/agent_protocol.hpp"

namespace drover {

/// The launches that wait on a node for the attempt before them in their chain. They are only in
/// memory, since the server queues again any that an agent does not know.
class WaitingLaunches {
 public:
  /// `launch.after` must be set.
  void add(ChainedLaunchOrder launch);
  [[nodiscard]] bool contains(const AttemptId& attempt) const {
    return launches_.contains(attempt);
  }
  [[nodiscard]] bool has_next(const AttemptId& attempt) const {
    return next_after_.contains(attempt);
  }
  /// Removes and returns the attempt's launch, if it is waiting.
  std::optional<ChainedLaunchOrder> take(const AttemptId& attempt);
  /// Removes and returns the launch that waits for this attempt, if there is one.
  std::optional<ChainedLaunchOrder> take_next(const AttemptId& attempt);
  /// Removes and returns a launch whose patience has run out. Its patience counts from the first
  /// call after it was added.
  std::optional<ChainedLaunchOrder> take_overdue(Uptime now);
  /// When take_overdue() may next return a launch, as of the last time that it returned none.
  [[nodiscard]] Uptime next_deadline() const {
    return deadlines_.empty() ? Uptime::max() : deadlines_.front().due.value_or(Uptime{});
  }

 private:
  struct Deadline {
    AttemptId attempt;
    AllocationId allocation{};
    Duration patience{};
    std::optional<Uptime> due;
  };

  std::map<AttemptId, ChainedLaunchOrder> launches_;
  std::map<AttemptId, AttemptId> next_after_;
  std::deque<Deadline> deadlines_;  ///< In order of arrival. Some are of launches that have gone.
};

}  // namespace drover
