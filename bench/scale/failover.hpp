#pragma once

#include <vector>

#include "bench/scale/bulk.hpp"

namespace drover::bench {

// Measures a scratch cluster that has standbys.

struct FailoverTimes {
  /// From the leader's end until a queued job starts. It is killed and stopped in turns.
  std::vector<Seconds> after_death;
  Seconds switching{};  ///< The whole of `drover server switch`.
};

Result<FailoverTimes> time_failovers(const os::Path& scratch_parent, uint32_t jobs, uint32_t agents,
                                     uint32_t deaths);

/// Returns the time of each of a run of single submissions, during which the standby is stopped.
Result<std::vector<Seconds>> submit_with_stopped_standby(const os::Path& scratch_parent);

/// Submits faster than the server can take it for that long, and then `bulk` jobs with one command.
/// Returns how many jobs ended, and fails if the leader has changed.
Result<uint64_t> overload_with_standby(const os::Path& scratch_parent, uint32_t agents,
                                       Duration length, uint32_t bulk);

}  // namespace drover::bench
