#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/policy/policy_views.hpp"
#include "planner/planner.hpp"
#include "planner/policy/associations.hpp"

namespace drover {

// Questions about a planner that has just made a thorough pass.

struct Diagnosis {
  std::string cause;
  std::optional<std::string> hopeless;  ///< Why no time will bring its start, if none will.
  std::vector<std::string> remedies;
  std::vector<PriorityPart> priority;
  uint64_t jobs_ahead = 0;
};

/// Why a job that wants to start has not.
Diagnosis diagnose(Planner& planner, const Demand& job);

/// The first limit that `load` would pass, in words.
std::optional<std::string> limit_in_the_way(const PlannerState& state,
                                            const Association& association, const Load& load,
                                            LimitTier tier);

}  // namespace drover
