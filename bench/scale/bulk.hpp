#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/harness/measurement.hpp"
#include "core/base/error.hpp"
#include "core/base/units.hpp"
#include "os/files.hpp"

namespace drover::bench {

// Measures operations on very many jobs at once, from 100 users, on a scratch cluster with one
// simulated agent.

inline constexpr uint32_t kUsers = 100;

/// What one step cost.
struct StepCost {
  std::string step;
  Seconds took{};
  Memory server;  ///< The server's memory after the step, and at its peak during it.
};

/// Submits and lists the jobs, and restarts the server. With `changes`, then holds and cancels
/// them.
Result<std::vector<StepCost>> work_in_bulk(const os::Path& scratch_parent, uint32_t jobs,
                                           bool changes);

/// Submits and runs a chain, in which each job waits for the one before; and then a fan-in, in
/// which one waits for all others. Fails if any starts too soon.
Result<std::vector<StepCost>> work_with_dependencies(const os::Path& scratch_parent, uint32_t jobs);

/// By how much an unstarted array makes the server grow.
Result<Bytes> memory_of_array(const os::Path& scratch_parent, uint32_t members);

}  // namespace drover::bench
