#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "core/model/status/job_status.hpp"
#include "core/protocol/agent_protocol.hpp"
#include "runtime/queries/use_series.hpp"

namespace drover {

/// What running attempts have used so far, as their nodes last reported it. It is not stored, since
/// nodes report it again with each heartbeat. It is safe to use from any thread.
class RunningUsage {
 public:
  /// An attempt that is missing from the reports has left the node, and is forgotten.
  void update(const std::string& node, const std::vector<UsageReport>& reports, Time now);

  [[nodiscard]] bool knows(const JobId& job) const;
  /// Adds the usage on those nodes that the job's latest attempt has not yet left. An array gets
  /// what its members use at present.
  void add_to(const JobId& job, JobStatus& status) const;
  [[nodiscard]] UseHistory history_of(const AttemptId& attempt, Time now) const;

 private:
  struct Known {
    UsageReport latest;
    UseSeries series;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<AttemptId, std::string>, Known> usage_;
  std::map<std::string, std::vector<AttemptId>> attempts_by_node_;
};

}  // namespace drover
