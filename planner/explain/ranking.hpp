#pragma once

#include "planner/planner.hpp"

// How jobs and credentials stand against each other.

namespace drover {

std::vector<PriorityPart> priority_of(PlannerState& state, const Demand& job);
Ranking find_ranking(Planner& planner, Time now);
FairshareTree find_shares(Planner& planner);

}  // namespace drover
