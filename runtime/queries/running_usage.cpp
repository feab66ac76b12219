#include "runtime/queries/running_usage.hpp"

#include <utility>

namespace drover {

void RunningUsage::update(const std::string& node, const std::vector<UsageReport>& reports) {
  const std::scoped_lock lock(mutex_);
  std::vector<AttemptId>& attempts = attempts_by_node_[node];
  for (const AttemptId& attempt : std::exchange(attempts, {})) {
    usage_.erase({attempt, node});
  }
  for (const auto& [attempt, usage] : reports) {
    attempts.push_back(attempt);
    usage_[{attempt, node}] = usage;
  }
}

bool RunningUsage::knows(const JobId& job) const {
  const std::scoped_lock lock(mutex_);
  const auto first = usage_.lower_bound({{job, 0}, ""});
  return first != usage_.end() && first->first.first.job == job;
}

void RunningUsage::add_to(const JobId& job, JobStatus& status) const {
  if (!is_on_node(status.state) || !status.allocation) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  for (const NodeShare& share : status.allocation->shares) {
    const auto found = usage_.find({{job, status.attempts}, share.node});
    if (found != usage_.end() && !share.is_vacated) {
      status.outcome.usage = status.outcome.usage.value_or(Usage{}) += found->second;
    }
  }
}

}  // namespace drover
