#include "agent/slot/usage_tracker.hpp"

#include <algorithm>
#include <functional>

namespace drover {

std::vector<MemoryShortage> UsageTracker::record(const UsageSample& sample, Bytes limit) {
  Entry& noted = entries_[sample.attempt];
  const bool has_limit = limit.count > 0;
  // A job that is over its own limit will be stopped for that, so no other job is stopped to make
  // room for it.
  noted = {sample.so_far, sample.memory, has_limit,
           noted.is_stopping || (has_limit && sample.memory > limit)};

  Bytes total;
  std::vector<MemoryShortage> unlimited;
  for (const auto& [attempt, entry] : entries_) {
    total.count += entry.is_stopping ? 0 : entry.memory.count;
    if (!entry.is_stopping && !entry.has_memory_limit) {
      unlimited.push_back({attempt, entry.memory});
    }
  }
  std::vector<MemoryShortage> stopped;
  std::ranges::sort(unlimited, std::greater{}, &MemoryShortage::in_use);
  for (const MemoryShortage& largest : unlimited) {
    if (total > node_memory_) {
      total.count -= largest.in_use.count;
      entries_[largest.attempt].is_stopping = true;
      stopped.push_back(largest);
    }
  }
  return stopped;
}

std::vector<UsageReport> UsageTracker::reports() const {
  std::vector<UsageReport> reports;
  reports.reserve(entries_.size());
  for (const auto& [attempt, entry] : entries_) {
    reports.push_back({attempt, entry.so_far});
  }
  return reports;
}

}  // namespace drover
