#pragma once

#include <vector>

#include "core/base/error.hpp"
#include "core/base/ids.hpp"
#include "core/model/status/step.hpp"

namespace drover::steps {

/// Asks the first node of one of this user's jobs for its running steps, with their usage so far.
Result<std::vector<StepRecord>> running_steps(const JobId& job);

}  // namespace drover::steps
