#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "planner/replay/replay.hpp"

namespace drover {

/// How well a schedule served a group of jobs. A job's wait is the time from its submission to its
/// end, less the run time that was not wasted.
struct WaitFigures {
  std::string name;
  uint64_t jobs = 0;
  Seconds mean_wait{};
  Duration p99_wait{};
  Duration max_wait{};
  /// The mean of (wait + run) / run, where a run counts as at least ten seconds.
  double mean_bounded_slowdown = 0;
  double core_hours = 0;
};

struct ReplayMetrics {
  WaitFigures all;
  std::vector<WaitFigures> by_user;  ///< The users with the most jobs come first.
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
  /// These two hold a mean for each equal slice of `span`, for plots.
  std::vector<double> busy_part;
  std::vector<double> jobs_waiting;
};

ReplayMetrics measure(const Workload& workload, const std::vector<JobOutcome>& outcomes);

}  // namespace drover
