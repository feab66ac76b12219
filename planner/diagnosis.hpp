#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/policy_views.hpp"
#include "planner/planner.hpp"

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

/// What jobs in this name could start now.
Openings find_openings(Planner& planner, const Credentials& who);

Shares find_shares(Planner& planner);

}  // namespace drover
