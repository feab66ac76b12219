#pragma once

#include "core/model/status/job_status.hpp"

/// What the store keeps of the cluster's past, besides jobs and their events.
namespace drover {

/// The work of all jobs so far, or what one event adds to it.
struct ActivityTotals {
  int64_t busy_cores = 0;
  uint64_t first_starts = 0;
  Duration waited{};  ///< For those starts, once the jobs were free to run.
  DROVER_FIELDS(busy_cores, first_starts, waited)

  ActivityTotals& operator+=(const ActivityTotals& more) {
    busy_cores += more.busy_cores;
    first_starts += more.first_starts;
    waited += more.waited;
    return *this;
  }
};

/// The cluster in sum at one moment. Ended jobs stay counted when their history has gone.
struct MetricsSample {
  Time time;
  StateCounts jobs;
  ActivityTotals activity;
  DROVER_FIELDS(time, jobs, activity)
};

inline constexpr Duration kMetricsInterval = std::chrono::seconds(10);

}  // namespace drover
