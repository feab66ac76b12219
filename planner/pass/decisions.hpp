#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/common/interruption.hpp"
#include "core/model/common/resources.hpp"

namespace drover {

/// What one pass of the planner has decided.
struct Decisions {
  struct Start {
    JobNumber job{};
    Allocation allocation;
    std::optional<Time> promised;  ///< The start time that the job was first promised, if any.
    std::string other_queue;       ///< The queue to which the job must move for this start, if any.
  };
  /// An order to suspend, resume or stop a running attempt.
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
