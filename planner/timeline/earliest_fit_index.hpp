#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "planner/timeline/resource_profile.hpp"

namespace drover {

/// For one resource, a lower bound on when any node in a range has a given amount free. With it, a
/// search for a job's earliest start looks at the most promising nodes first, and at few others.
///
/// The ranges are the branches of a binary tree in an array. The root is 1, the children of b are
/// 2b and 2b + 1, and node n is at `leaves + n`. Changed nodes are only marked, and are recomputed
/// when a search needs the index.
class EarliestFitIndex {
 public:
  /// The most that has been free by each time. Both the times and the amounts rise from step to
  /// step.
  using FreeSteps = std::vector<UsageCurve::Step>;

  static FreeSteps free_steps_of(const UsageCurve& taken, uint64_t capacity);

  /// The lower of the two at each time, where the amounts of `other` are first divided by `unit`.
  static FreeSteps lower_of(const FreeSteps& one, const FreeSteps& other, uint64_t unit);

  /// Marks the node as changed.
  void touch(size_t node);
  /// Recomputes the changed nodes. Call it before soonest(). `leaves` must be a power of two.
  void refresh(size_t leaves, const std::function<FreeSteps(size_t node)>& read);
  [[nodiscard]] Time soonest(size_t branch, uint64_t amount) const;

 private:
  std::vector<FreeSteps> tree_;
  std::vector<bool> is_stale_;
  std::vector<size_t> stale_;
};

}  // namespace drover
