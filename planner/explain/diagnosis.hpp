#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/policy/policy_views.hpp"
#include "planner/planner.hpp"
#include "planner/policy/associations.hpp"

namespace drover {

// These functions explain a planner that has just made a thorough pass.

struct Diagnosis {
  std::string cause;
  /// Set if the job will never start as things stand, and says why.
  std::optional<std::string> hopeless;
  /// Smaller requests with which the job would start now.
  std::vector<std::string> remedies;
  std::vector<PriorityPart> priority;
  uint64_t jobs_ahead = 0;
};

/// Explains why an eligible job has not started. `is_sample` says that the planner has only a part
/// of the queue.
Diagnosis diagnose(Planner& planner, const Demand& job, bool is_sample = false);

/// Describes the first of the association's limits that adding `load` would exceed.
std::optional<std::string> limit_in_the_way(const PlannerState& state,
                                            const Association& association, const Load& load,
                                            LimitTier tier);

}  // namespace drover
