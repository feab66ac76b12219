#pragma once

#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace drover::cli {

// The first process of a job on a node where it has no script to run. Both return its exit code.

/// Starts the tasks that the job's first node asks for, until the job is stopped.
Result<int> serve_tasks();

/// Runs one program for the client that submitted the job. Hangs up on it if that client is not
/// heard from for `patience`.
Result<int> serve_terminal(std::vector<std::string> program, Duration patience);

}  // namespace drover::cli
