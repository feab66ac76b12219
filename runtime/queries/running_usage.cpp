#include "runtime/queries/running_usage.hpp"

#include <utility>

namespace drover {

void RunningUsage::update(const std::string& node, const std::vector<UsageReport>& reports) {
  const std::scoped_lock lock(mutex_);
  std::vector<AttemptId>& attempts = attempts_by_node_[node];
  for (const AttemptId& attempt : std::exchange(attempts, {})) {
    usage_.erase({attempt, node});
  }
  for (const UsageReport& report : reports) {
    attempts.push_back(report.attempt);
    usage_[{report.attempt, node}] = report;
  }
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
         next != usage_.end() && next->second.attempt.job.number == job.number; ++next) {
      add_present_use(next->second);
    }
    return;
  }
  for (const NodeShare& share : status.allocation->shares) {
    const auto found = usage_.find({{job, status.attempts}, share.node});
    if (found != usage_.end() && !share.is_vacated) {
      status.outcome.usage = status.outcome.usage.value_or(Usage{}) += found->second.usage;
      add_present_use(found->second);
    }
  }
}

}  // namespace drover
