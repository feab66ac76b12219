#pragma once

#include "os/files.hpp"

namespace drover {

/// Runs sample jobs as the agent would, with no server, and prints a line for each thing that it
/// checks. Returns whether all passed. Only the system can run jobs, so a service that it makes for
/// the purpose does the work.
Result<bool> self_test(const os::Path& folder_path);

/// The part of that service.
bool run_checks(const os::Path& folder_path);

}  // namespace drover
