#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/model/policy/policy.hpp"

namespace drover::bench {

struct PlannerSizes {
  uint32_t depth = 1'000'000;  ///< The shallow queue is a hundredth of this.
  uint32_t nodes = 500;
  uint32_t many_nodes = 120'000;
  uint32_t users = 1000;
  uint32_t events = 4000;
};

/// Times the planner alone, with simulated jobs, and prints a table or JSON.
void measure_planner(const PlannerSizes& sizes, bool as_json);

}  // namespace drover::bench
