#include "runtime/queries/running_usage.hpp"

#include <algorithm>
#include <utility>

namespace drover {

void RunningUsage::update(const std::string& node, const std::vector<UsageReport>& reports,
                          Time now) {
  const std::scoped_lock lock(mutex_);
  std::vector<AttemptId> present;
  for (const UsageReport& report : reports) {
    present.push_back(report.attempt);
    Known& known = usage_[{report.attempt, node}];
    known.latest = report;
    known.series.add(now, report.present_use);
  }
  std::ranges::sort(present);
  std::vector<AttemptId>& attempts = attempts_by_node_[node];
  for (const AttemptId& attempt : attempts) {
    if (!std::ranges::binary_search(present, attempt)) {
      usage_.erase({attempt, node});
    }
  }
  attempts = std::move(present);
}

UseHistory RunningUsage::history_of(const AttemptId& attempt, Time now) const {
  std::vector<UseSeries> nodes;
  std::unique_lock lock(mutex_);
  for (auto next = usage_.lower_bound({attempt, ""});
       next != usage_.end() && next->first.first == attempt; ++next) {
    nodes.push_back(next->second.series);
  }
  lock.unlock();
  return UseSeries::sum(std::move(nodes), now);
}

bool RunningUsage::knows(const JobId& job) const {
  const std::scoped_lock lock(mutex_);
  const auto first = usage_.lower_bound({{job, 0}, ""});
  return first != usage_.end() &&
         (job.index ? first->first.first.job == job : first->first.first.job.number == job.number);
}

void RunningUsage::add_to(const JobId& job, JobStatus& status) const {
  if (!is_on_node(status.state)) {
    return;
  }
  const auto add_present_use = [&](const UsageReport& report) {
    status.present_use = status.present_use.value_or(PresentUse{}) += report.present_use;
  };
  const std::scoped_lock lock(mutex_);
  if (!status.allocation) {
    for (auto next = usage_.lower_bound({{job, 0}, ""});
         next != usage_.end() && next->first.first.job.number == job.number; ++next) {
      add_present_use(next->second.latest);
    }
    return;
  }
  for (const NodeShare& share : status.allocation->shares) {
    const auto found = usage_.find({{job, status.attempts}, share.node});
    if (found != usage_.end() && !share.is_vacated) {
      status.outcome.usage = status.outcome.usage.value_or(Usage{}) += found->second.latest.usage;
      add_present_use(found->second.latest);
    }
  }
}

}  // namespace drover
