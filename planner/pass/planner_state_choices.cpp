// The part of PlannerState that keeps a job's entries for the other queues that it named.

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "planner/pass/planner_state.hpp"

namespace drover {

void PlannerState::add_entries_elsewhere(JobNumber job) {
  const auto found = choosing.find(job);
  const auto is_its_own = [&](const Run* run) { return run->holder.job == job; };
  if (found == choosing.end() || pending.starts(job) == 0 ||
      std::ranges::any_of(runs.awaiting() | std::views::values, is_its_own)) {
    return;
  }
  const std::vector<DemandElsewhere>& elsewhere = found->second.elsewhere;
  for (size_t other = 0; other < elsewhere.size(); ++other) {
    const auto& [position, who, needs] = elsewhere[other];
    const JobNumber entry = entry_elsewhere(job, other);
    if (const QueueConfig* queue = policy.queue(who.queue);
        queue != nullptr && queue->is_enabled && !queue->routes && queue->max_jobs != 0 &&
        pending.starts(entry) == 0) {
      pending.insert(associations.of(who), {entry, who, needs, pending.candidate(job).since, 1});
    }
  }
}

void PlannerState::erase_entries_elsewhere(JobNumber job) {
  for (const JobNumber entry : entries_of(job)) {
    if (entry != job) {
      withdraw_promises_of(entry);
      pending.erase(entry);
    }
  }
}

std::vector<JobNumber> PlannerState::entries_of(JobNumber job) const {
  const auto found = choosing.find(job);
  if (found == choosing.end()) {
    return {};
  }
  const Demand& demand = found->second;
  std::vector<std::pair<uint32_t, JobNumber>> listed = {{demand.position, job}};
  for (size_t other = 0; other < demand.elsewhere.size(); ++other) {
    listed.emplace_back(demand.elsewhere[other].position, entry_elsewhere(job, other));
  }
  std::ranges::sort(listed);
  std::vector<JobNumber> entries;
  for (const auto& [position, entry] : listed) {
    if (pending.starts(entry) > 0) {
      entries.push_back(entry);
    }
  }
  return entries;
}

bool PlannerState::is_promised_elsewhere(JobNumber entry) const {
  return std::ranges::any_of(entries_of(job_of_entry(entry)), [&](JobNumber other) {
    return other != entry && pending.promised_starts(other) > 0;
  });
}

void PlannerState::end_choice(JobNumber job) {
  erase_entries_elsewhere(job);
  choosing.erase(job);
}

}  // namespace drover
