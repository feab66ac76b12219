#pragma once

#include <cstddef>
#include <vector>

#include "planner/pass/planner_state.hpp"

namespace drover {

struct WantedNodes {
  std::vector<bool> is_wanted;  ///< By the nodes' indexes.
  size_t steps = 0;             ///< A measure of the work that it took to find them.
};

/// Finds the nodes that waiting jobs could use if they were awake. It places the best of those jobs
/// on paper, within their limits and budgets, and tries the nodes in the order of `usable`.
WantedNodes find_wanted_nodes(PlannerState& state, const std::vector<size_t>& usable);

}  // namespace drover
