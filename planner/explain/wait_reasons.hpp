#pragma once

#include <vector>

#include "core/model/policy/wait_reason.hpp"
#include "planner/planner.hpp"

namespace drover {

/// Says what keeps each job from starting. It changes nothing and makes no pass, so it can be asked
/// of the real planner.
std::vector<WaitReason> find_wait_reasons(Planner& planner, const std::vector<JobNumber>& jobs);

}  // namespace drover
