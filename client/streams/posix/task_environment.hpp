#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/base/error.hpp"

// A task inherits the variables of its caller on the job's first node, but the job may have other
// GPUs on the node where the task runs.

namespace drover::cli {

using TaskVariables = std::map<std::string, std::string>;

/// Replaces the caller's GPU variables with those of this process. Where they differ, it records
/// both values for run_rank().
void use_own_gpus(TaskVariables& variables);

/// Replaces this process with an MPI rank. If the MPI launcher has copied the first node's GPU
/// variables over the task's, it restores the task's. Any other value is the user's choice, and
/// stays. It returns only if the program cannot be run.
Result<int> run_rank(const std::vector<std::string>& command);

}  // namespace drover::cli
