#pragma once

#include <string>
#include <vector>

#include "planner/planner.hpp"

namespace drover {

/// Describes smaller requests with which a queued job would start now.
std::vector<std::string> find_remedies(PlannerState& state, const Demand& job);

}  // namespace drover
