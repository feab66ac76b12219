#include "planner/replay/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

namespace drover {
namespace {

using Hours = std::chrono::duration<double, std::ratio<3600>>;

constexpr size_t kSlices = 120;
constexpr size_t kPercent = 100;

class WaitStatistics {
 public:
  void add(Duration wait, Duration ran, uint64_t cores) {
    constexpr Seconds kShortestRun{10};
    waits_.push_back(wait);
    slowdowns_ += std::max(1.0, (wait + ran) / std::max<Seconds>(ran, kShortestRun));
    core_hours_ += Hours(ran).count() * static_cast<double>(cores);
  }

  WaitFigures finish(std::string name) {
    if (waits_.empty()) {
      return {std::move(name)};
    }
    std::ranges::sort(waits_);
    const auto jobs = static_cast<double>(waits_.size());
    return {std::move(name),
            waits_.size(),
            std::accumulate(waits_.begin(), waits_.end(), Seconds{}) / jobs,
            percentile(kPercent - 1),
            waits_.back(),
            slowdowns_ / jobs,
            core_hours_};
  }

  /// Call after finish().
  [[nodiscard]] Duration percentile(size_t which) const {
    return waits_.empty() ? Duration{}
                          : waits_[std::min(waits_.size() * which / kPercent, waits_.size() - 1)];
  }

 private:
  std::vector<Duration> waits_;
  double slowdowns_ = 0;
  double core_hours_ = 0;
};

/// Adds `height` to each slice, in proportion to how much of the slice lies in `window`.
void spread(std::vector<double>& slices, Window span, Window window, double height) {
  const auto position = [&](Time time) {
    return Seconds(time - span.start) / Seconds(span.end - span.start) * kSlices;
  };
  const double from = position(window.start);
  const double to = position(window.end);
  for (auto slice = static_cast<size_t>(from); slice < kSlices && static_cast<double>(slice) < to;
       ++slice) {
    slices[slice] += height * (std::min(to, static_cast<double>(slice) + 1) -
                               std::max(from, static_cast<double>(slice)));
  }
}

void chart(const Workload& workload, const std::vector<JobOutcome>& outcomes,
           ReplayMetrics& metrics) {
  metrics.busy_part.resize(kSlices);
  metrics.jobs_waiting.resize(kSlices);
  const auto machine = static_cast<double>(workload.cores());
  for (size_t i = 0; i < outcomes.size(); ++i) {
    const Workload::Job& job = workload.jobs[i];
    const JobOutcome& outcome = outcomes[i];
    const double part = static_cast<double>(workload.cores_of(job)) / machine;
    const Time end = outcome.end.value_or(metrics.span.end);
    const Duration busy = outcome.is_killed ? outcome.wasted : outcome.ran + outcome.wasted;
    spread(metrics.jobs_waiting, metrics.span, {job.submitted, end - busy}, 1);
    spread(metrics.busy_part, metrics.span, {end - busy, end}, part);
    metrics.utilisation += part * Seconds(busy) / Seconds(metrics.span.end - metrics.span.start);
  }
}

}  // namespace

ReplayMetrics measure(const Workload& workload, const std::vector<JobOutcome>& outcomes) {
  ReplayMetrics metrics{
      .span = {workload.jobs.front().submitted, workload.jobs.back().submitted + Duration(1)}};
  WaitStatistics all;
  std::map<std::string, WaitStatistics> users;
  std::map<uint64_t, WaitStatistics> sizes;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    const Workload::Job& job = workload.jobs[i];
    const JobOutcome& outcome = outcomes[i];
    const uint64_t cores = workload.cores_of(job);
    for (WaitStatistics* statistics : {&all, &users[workload.associations[job.association].user],
                                       &sizes[std::bit_floor(cores)]}) {
      if (outcome.end) {
        statistics->add(*outcome.end - job.submitted - outcome.ran, outcome.ran, cores);
      }
    }
    metrics.span.end = std::max(metrics.span.end, outcome.end.value_or(Time{}));
    metrics.never_ended += outcome.end ? 0 : 1;
    metrics.under_estimated += job.run > job.time_limit ? 1 : 0;
    metrics.killed += outcome.is_killed ? 1 : 0;
    metrics.preemptions += outcome.preemptions;
    metrics.slipped += outcome.has_slipped ? 1 : 0;
    metrics.wasted_core_hours += Hours(outcome.wasted).count() * static_cast<double>(cores);
  }
  metrics.all = all.finish("all");
  for (size_t which = 0; which <= kPercent; ++which) {
    metrics.wait_percentiles.push_back(all.percentile(which));
  }
  std::map<std::string, size_t> submitted;
  for (const Workload::Job& job : workload.jobs) {
    ++submitted[workload.associations[job.association].user];
  }
  for (auto& [name, statistics] : users) {
    metrics.by_user.push_back(statistics.finish(name));
  }
  std::ranges::sort(metrics.by_user, {}, [&](const WaitFigures& one) {
    return std::pair(~submitted[one.name], one.name);
  });
  for (auto& [least, statistics] : sizes) {
    metrics.by_size.push_back(
        statistics.finish(least == 1 ? "1" : fmt::format("{}-{}", least, (2 * least) - 1)));
  }
  chart(workload, outcomes, metrics);
  return metrics;
}

}  // namespace drover
