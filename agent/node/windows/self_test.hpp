#pragma once

#include "os/files.hpp"

namespace drover {

/// Runs sample jobs as the agent would, but with no server, and prints a line for each check.
/// Returns whether all passed. Only the system account can run jobs, so a temporary service does
/// the work.
Result<bool> self_test(const os::Path& folder_path);

/// Runs the checks. The temporary service calls this.
bool run_checks(const os::Path& folder_path);

}  // namespace drover
