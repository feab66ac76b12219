#pragma once

#include <optional>
#include <vector>

#include "core/model/common/interruption.hpp"
#include "core/model/common/resources.hpp"

namespace drover {

/// What one pass of the planner has decided.
struct Decisions {
  struct Start {
    JobNumber job{};
    Allocation allocation;
    std::optional<Time> promised;  ///< The start that it was first promised, if any.
  };
  struct Order {
    JobNumber job{};
    AllocationId allocation{};
    PreemptionRequest preemption;
  };

  std::vector<Start> starts;
  std::vector<Order> orders;
  Time wake = kNever;  ///< When to plan again, if nothing happens first.
};

}  // namespace drover
