#pragma once

#include <string>
#include <vector>

#include "client/streams/protocol.hpp"
#include "core/base/error.hpp"
#include "os/process.hpp"

// A task inherits the variables of its caller on the job's first node, except for those that
// describe a node, such as its name and the job's GPUs on it.

namespace drover::frontend {

/// The command and the environment with which one of these tasks starts on this node.
os::Spawn plan_task(const StartTasks& start, uint32_t number);

/// Replaces this process with an MPI rank. If the MPI launcher has copied the first node's GPU
/// variables over the task's, it restores the task's. Any other value is the user's choice, and
/// stays. It returns only if the program cannot be run.
Result<int> run_rank(const std::vector<std::string>& command);

/// Replaces this process with a task's program. It returns an exit code if that cannot be run.
int run_task(const std::vector<std::string>& command);

}  // namespace drover::frontend
