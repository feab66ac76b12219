#include "runtime/queries/use_series.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace drover {

void UseSeries::append(const Interval& interval) {
  // The clock may have been set back.
  if (intervals_.empty() || intervals_.back().number < interval.number) {
    intervals_.push_back(interval);
    return;
  }
  Interval& last = intervals_.back();
  last.reports += interval.reports;
  last.sum_of_cores += interval.sum_of_cores;
  last.peak_memory = std::max(last.peak_memory, interval.peak_memory);
}

void UseSeries::double_length() {
  length_ *= 2;
  for (Interval interval : std::exchange(intervals_, {})) {
    interval.number /= 2;
    append(interval);
  }
}

void UseSeries::add(Time time, const PresentUse& use) {
  append({static_cast<uint32_t>(time.time_since_epoch() / length_), 1,
          static_cast<float>(use.cores), static_cast<float>(use.memory.count)});
  while (intervals_.size() > kMostIntervals) {
    double_length();
  }
}

UseHistory UseSeries::sum(std::vector<UseSeries> nodes, Time now) {
  Duration length{};
  std::map<uint32_t, PresentUse> sums;
  for (const UseSeries& node : nodes) {
    length = std::max(length, node.length_);
  }
  for (UseSeries& node : nodes) {
    while (node.length_ < length) {
      node.double_length();
    }
    for (const Interval& interval : node.intervals_) {
      sums[interval.number];
    }
  }
  // Nodes report at different moments, so a node's report holds until its next.
  for (const UseSeries& node : nodes) {
    auto next = node.intervals_.begin();
    PresentUse latest;
    for (auto& [number, sum] : sums) {
      if (next != node.intervals_.end() && next->number == number) {
        latest = {next->sum_of_cores / static_cast<float>(next->reports),
                  {static_cast<uint64_t>(next->peak_memory)}};
        ++next;
      }
      sum += latest;
    }
  }
  UseHistory history;
  for (const auto& [number, sum] : sums) {
    history.samples.push_back({std::min(Time(length * (int64_t{number} + 1)), now), sum});
  }
  return history;
}

}  // namespace drover
