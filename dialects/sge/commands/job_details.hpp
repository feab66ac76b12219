#pragma once

#include <string_view>

#include "core/base/error.hpp"

namespace drover::frontend::sge {

/// Does what Grid Engine's `qstat -j` does for a list of ids and names. Scripts call it to log
/// their own usage, and to learn from its exit code whether a job is still there.
Result<int> show_job_details(std::string_view list);

}  // namespace drover::frontend::sge
