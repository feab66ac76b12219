#pragma once

#include <vector>

#include "core/model/job_spec.hpp"

namespace drover::cli {

/// This process's soft limits, as `ulimit` shows them.
std::vector<ProcessLimit> own_limits();

}  // namespace drover::cli
