#include "agent/slot/usage_tracker.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace drover {

std::vector<MemoryShortage> UsageTracker::record(const UsageSample& sample, Bytes set_aside) {
  Entry& noted = entries_[sample.attempt];
  const Bytes excess{std::max(sample.memory, set_aside).count - set_aside.count};
  // A job that is over its own limit will be stopped for that, so no other job is stopped to make
  // room for it.
  noted = {sample.so_far,
           sample.memory,
           excess,
           noted.is_stopping || (sample.has_memory_limit && excess.count > 0),
           noted.cores,
           noted.cpu_then,
           noted.elapsed_then};
  // CPU time grows in ticks, so a shorter stretch would give a figure that jumps about.
  constexpr Duration kShortestStretch{900};
  if (const Duration stretch = sample.elapsed - noted.elapsed_then; stretch >= kShortestStretch) {
    noted.cores = std::max(Seconds(sample.so_far.cpu - noted.cpu_then) / stretch, 0.0);
    noted.cpu_then = sample.so_far.cpu;
    noted.elapsed_then = sample.elapsed;
  }

  Bytes total;
  std::vector<std::pair<Bytes, AttemptId>> excesses;
  for (const auto& [attempt, entry] : entries_) {
    total.count += entry.is_stopping ? 0 : entry.memory.count;
    if (!entry.is_stopping && entry.excess.count > 0) {
      excesses.emplace_back(entry.excess, attempt);
    }
  }
  std::vector<MemoryShortage> stopped;
  std::ranges::sort(excesses, std::greater{});
  for (const auto& [largest, attempt] : excesses) {
    if (total > node_memory_) {
      Entry& entry = entries_[attempt];
      total.count -= entry.memory.count;
      entry.is_stopping = true;
      stopped.push_back({attempt, entry.memory});
    }
  }
  return stopped;
}

std::vector<UsageReport> UsageTracker::reports() const {
  std::vector<UsageReport> reports;
  reports.reserve(entries_.size());
  for (const auto& [attempt, entry] : entries_) {
    reports.push_back({attempt, entry.so_far, {entry.cores, entry.memory}});
  }
  return reports;
}

}  // namespace drover
