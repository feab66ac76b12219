#pragma once

#include <algorithm>

#include "core/model/policy/budget.hpp"

namespace drover {

/// What the planner may still promise from one account's budget. The journal owns the budget, and
/// this has its latest copy.
struct BudgetCounter {
  Budget budget;
  Cost balance;    ///< That of `budget`, at the time of the present pass.
  Cost set_aside;  ///< For the jobs that run, or have a promise.
  /// What was set aside for jobs that have ended, and whose charges `budget` may lack. The second
  /// is the part that the journal's next answer will have.
  Cost unsettled;
  Cost being_settled;

  [[nodiscard]] Cost available() const {
    return std::max(balance - set_aside - unsettled - being_settled, Cost{});
  }
};

}  // namespace drover
