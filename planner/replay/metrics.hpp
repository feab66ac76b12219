#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "planner/replay/replay.hpp"

namespace drover {

/// How well a schedule served some jobs. A wait is all the time until a job's end that it did not
/// run to some purpose.
struct WaitFigures {
  std::string name;
  uint64_t jobs = 0;
  Seconds mean_wait{};
  Duration p99_wait{};
  Duration max_wait{};
  /// Time in the system over run time, where a run counts as at least ten seconds.
  double mean_bounded_slowdown = 0;
  double core_hours = 0;
};

struct ReplayMetrics {
  WaitFigures all;
  std::vector<WaitFigures> by_user;  ///< Those with the most jobs first.
  std::vector<WaitFigures> by_size;
  double utilisation = 0;  ///< From the first submission to the last end.
  uint64_t never_ended = 0;
  uint64_t under_estimated = 0;
  uint64_t killed = 0;
  uint64_t preemptions = 0;
  uint64_t slipped = 0;
  double wasted_core_hours = 0;

  std::vector<Duration> wait_percentiles;  ///< From the 0th to the 100th.
  Window span;
  /// Means over equal slices of the span.
  std::vector<double> busy_part;
  std::vector<double> jobs_waiting;
};

ReplayMetrics measure(const Workload& workload, const std::vector<JobOutcome>& outcomes);

}  // namespace drover
