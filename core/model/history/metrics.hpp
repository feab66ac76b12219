#pragma once

#include <optional>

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

inline constexpr Duration kMetricsInterval = std::chrono::seconds(10);
inline constexpr Duration kLongMetricsInterval = std::chrono::minutes(6);

/// What is kept of a number that rises and falls, so that a burst between two samples is not lost.
struct Gauge {
  double integral = 0;  ///< Over all time so far, in seconds.
  int64_t peak = 0;     ///< Within the sample's interval.
  /// Within the long interval that the sample is in, which saves reading each sample of that.
  int64_t long_peak = 0;
  DROVER_FIELDS(integral, peak, long_peak)
};

/// The cluster's totals at one moment. Ended jobs are still counted after their history has
/// expired.
struct MetricsSample {
  Time time;
  StateCounts jobs;
  ActivityTotals activity;
  /// The time that the integrals reach. The samples of store format 1 have none.
  std::optional<Time> changed;
  Gauge cores;
  Gauge queued;
  DROVER_FIELDS(time, jobs, activity, changed, cores, queued)

  /// Brings the integrals up to a time until which nothing has changed.
  void advance(Time now);
  /// The sample that follows this one when the totals change. Its time is the end of its interval.
  [[nodiscard]] MetricsSample next(const StateCounts& new_jobs, const ActivityTotals& new_activity,
                                   Time now) const;
  [[nodiscard]] Time start_of_long_interval() const;
};

}  // namespace drover
