#pragma once

#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace drover::frontend {

// These serve as a job's first process on a node where it has no script to run. Each returns the
// exit code of that process.

/// Starts the tasks that the job's first node asks for, until the job is stopped.
Result<int> serve_tasks();

/// Runs one program for the client that submitted the job. The program gets SIGHUP if nothing is
/// heard from that client for `patience`.
Result<int> serve_terminal(std::vector<std::string> program, Duration patience);

}  // namespace drover::frontend
