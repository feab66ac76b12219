#pragma once

#include "core/model/policy/policy_views.hpp"
#include "planner/planner.hpp"

namespace drover {

/// What jobs in this name could start now. The planner has just made a thorough pass.
BackfillWindows find_openings(Planner& planner, const Credentials& who);

}  // namespace drover
