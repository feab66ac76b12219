#include "planner/logs/score.hpp"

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

class Tally {
 public:
  void add(Duration wait, Duration ran, uint64_t cores) {
    constexpr Seconds kShortestRun{10};
    waits_.push_back(wait);
    slowdowns_ += std::max(1.0, (wait + ran) / std::max<Seconds>(ran, kShortestRun));
    core_hours_ += Hours(ran).count() * static_cast<double>(cores);
  }

  Figures finish(std::string name) {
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

/// Adds `height` to each slice, for the part of it that lies in the window.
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

void chart(const Workload& workload, const std::vector<Fate>& fates, Score& score) {
  score.busy_part.resize(kSlices);
  score.jobs_waiting.resize(kSlices);
  const auto machine = static_cast<double>(workload.cores());
  for (size_t i = 0; i < fates.size(); ++i) {
    const Workload::Job& job = workload.jobs[i];
    const Fate& fate = fates[i];
    const double part = static_cast<double>(workload.cores_of(job)) / machine;
    const Time end = fate.end.value_or(score.span.end);
    const Duration busy = fate.is_killed ? fate.wasted : fate.ran + fate.wasted;
    spread(score.jobs_waiting, score.span, {job.submitted, end - busy}, 1);
    spread(score.busy_part, score.span, {end - busy, end}, part);
    score.utilisation += part * Seconds(busy) / Seconds(score.span.end - score.span.start);
  }
}

}  // namespace

Score measure(const Workload& workload, const std::vector<Fate>& fates) {
  Score score{
      .span = {workload.jobs.front().submitted, workload.jobs.back().submitted + Duration(1)}};
  Tally all;
  std::map<std::string, Tally> users;
  std::map<uint64_t, Tally> sizes;
  for (size_t i = 0; i < fates.size(); ++i) {
    const Workload::Job& job = workload.jobs[i];
    const Fate& fate = fates[i];
    const uint64_t cores = workload.cores_of(job);
    for (Tally* tally :
         {&all, &users[workload.parties[job.party].user], &sizes[std::bit_floor(cores)]}) {
      if (fate.end) {
        tally->add(*fate.end - job.submitted - fate.ran, fate.ran, cores);
      }
    }
    score.span.end = std::max(score.span.end, fate.end.value_or(Time{}));
    score.never_ended += fate.end ? 0 : 1;
    score.under_estimated += job.run > job.time_limit ? 1 : 0;
    score.killed += fate.is_killed ? 1 : 0;
    score.preemptions += fate.preemptions;
    score.slipped += fate.has_slipped ? 1 : 0;
    score.wasted_core_hours += Hours(fate.wasted).count() * static_cast<double>(cores);
  }
  score.all = all.finish("all");
  for (size_t which = 0; which <= kPercent; ++which) {
    score.wait_percentiles.push_back(all.percentile(which));
  }
  std::map<std::string, size_t> submitted;
  for (const Workload::Job& job : workload.jobs) {
    ++submitted[workload.parties[job.party].user];
  }
  for (auto& [name, tally] : users) {
    score.by_user.push_back(tally.finish(name));
  }
  std::ranges::sort(score.by_user, {},
                    [&](const Figures& one) { return std::pair(~submitted[one.name], one.name); });
  for (auto& [least, tally] : sizes) {
    score.by_size.push_back(
        tally.finish(least == 1 ? "1" : fmt::format("{}-{}", least, (2 * least) - 1)));
  }
  chart(workload, fates, score);
  return score;
}

}  // namespace drover
