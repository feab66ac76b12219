#pragma once

#include <vector>

#include "core/model/job/job_spec.hpp"

namespace drover::frontend {

/// This process's soft limits, as `ulimit` shows them.
std::vector<ProcessLimit> current_process_limits();

}  // namespace drover::frontend
