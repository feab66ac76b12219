#pragma once

#include "planner/planner.hpp"

// Reports on priority and fairshare, for users.

namespace drover {

/// The parts of the job's priority, including fairshare.
std::vector<PriorityPart> priority_of(PlannerState& state, const Demand& job);
/// All the jobs in the pending queue, in order of priority.
Ranking find_ranking(Planner& planner, Time now);
FairshareTree find_fairshare_tree(Planner& planner);

/// Counts the starts that would come before this job's. Jobs that are past a soft limit come last.
uint64_t count_starts_ahead(PlannerState& state, const Demand& job);

}  // namespace drover
