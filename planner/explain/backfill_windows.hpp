#pragma once

#include "core/model/policy/policy_views.hpp"
#include "planner/planner.hpp"

namespace drover {

/// How large a job with these credentials could start now, for each time limit that makes a
/// difference. The planner must just have made a thorough pass.
BackfillWindows find_backfill_windows(Planner& planner, const Credentials& who);

}  // namespace drover
