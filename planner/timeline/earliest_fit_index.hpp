#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "planner/timeline/resource_profile.hpp"

namespace drover {

/// For one resource, how soon any node in a range could have so much free. It lets a search for the
/// earliest start look at the most promising nodes first, and at few others.
///
/// Ranges are the branches of a heap: the root is 1, and node n is at `leaves + n`. Nothing is
/// worked out until it is asked for.
class EarliestFitIndex {
 public:
  /// What is free, at its highest so far: times and amounts both rise.
  using FreeSteps = std::vector<UsageCurve::Step>;

  static FreeSteps free_steps_of(const UsageCurve& taken, uint64_t capacity);

  /// With the amounts of `other` counted in whole units.
  static FreeSteps lower_of(const FreeSteps& one, const FreeSteps& other, uint64_t unit);

  void touch(size_t node);
  /// Call before soonest(). `leaves` is a power of two.
  void refresh(size_t leaves, const std::function<FreeSteps(size_t node)>& read);
  [[nodiscard]] Time soonest(size_t branch, uint64_t amount) const;

 private:
  std::vector<FreeSteps> tree_;
  std::vector<bool> is_stale_;
  std::vector<size_t> stale_;
};

}  // namespace drover
