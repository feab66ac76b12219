#pragma once

#include "core/base/units.hpp"
#include "core/model/status/state.hpp"

// The samples that the store keeps of the cluster's past load.
namespace drover {

/// Totals over all jobs so far, or the amount that one event adds to them.
struct ActivityTotals {
  int64_t busy_cores = 0;
  uint64_t first_starts = 0;
  /// How long the jobs waited for their first starts, from when they were free to run.
  Duration waited{};
  DROVER_FIELDS(busy_cores, first_starts, waited)

  ActivityTotals& operator+=(const ActivityTotals& more) {
    busy_cores += more.busy_cores;
    first_starts += more.first_starts;
    waited += more.waited;
    return *this;
  }
};

/// The cluster's totals at one moment. Ended jobs are still counted after their history has
/// expired.
struct MetricsSample {
  Time time;
  StateCounts jobs;
  ActivityTotals activity;
  DROVER_FIELDS(time, jobs, activity)
};

inline constexpr Duration kMetricsInterval = std::chrono::seconds(10);

}  // namespace drover
