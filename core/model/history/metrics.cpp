#include "core/model/history/metrics.hpp"

#include <algorithm>

namespace drover {

void MetricsSample::advance(Time now) {
  const Time from = std::min(changed.value_or(now), now);
  const double seconds = std::chrono::duration<double>(now - from).count();
  cores.integral += seconds * static_cast<double>(activity.busy_cores);
  queued.integral += seconds * static_cast<double>(jobs[State::queued]);
  changed = now;
}

MetricsSample MetricsSample::next(const StateCounts& new_jobs, const ActivityTotals& new_activity,
                                  Time now) const {
  MetricsSample sample = *this;
  sample.advance(now);
  sample.time = now - now.time_since_epoch() % kMetricsInterval + kMetricsInterval;
  sample.jobs = new_jobs;
  sample.activity = new_activity;
  const bool is_same_long_interval = sample.start_of_long_interval() == start_of_long_interval();
  const auto note = [&](Gauge& gauge, int64_t before, int64_t after) {
    gauge.peak = std::max(sample.time == time ? gauge.peak : before, after);
    gauge.long_peak = std::max(is_same_long_interval ? gauge.long_peak : before, after);
  };
  note(sample.cores, activity.busy_cores, new_activity.busy_cores);
  note(sample.queued, jobs[State::queued], new_jobs[State::queued]);
  return sample;
}

Time MetricsSample::start_of_long_interval() const {
  const Time start = time - kMetricsInterval;
  return start - start.time_since_epoch() % kLongMetricsInterval;
}

}  // namespace drover
