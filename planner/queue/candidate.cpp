#include "planner/queue/candidate.hpp"

#include <algorithm>

namespace drover {

void MinimumNeeds::merge(const MinimumNeeds& other) {
  if (is_empty || other.is_empty) {
    *this = is_empty ? other : *this;
    return;
  }
  on_node = least_of(on_node, other.on_node);
  nodes = std::min(nodes, other.nodes);
  std::ranges::transform(load.amounts, other.load.amounts, load.amounts.begin(), std::ranges::min);
  time_limit = std::min(time_limit, other.time_limit);
  guess = std::min(guess, other.guess);
  constraints = constraints == other.constraints ? constraints : nullptr;
}

}  // namespace drover
