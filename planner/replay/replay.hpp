#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/model/policy/policy.hpp"
#include "planner/replay/workload.hpp"

namespace drover {

/// The settings under which a workload is replayed.
struct ReplayConfig {
  std::string name;
  Policy policy;
  /// The workload's associations, with this policy's default queue, account and QOS filled in.
  std::vector<Credentials> associations;
  std::optional<Overrun> overrun;  ///< If set, it overrides the queues' settings.
};

/// What became of one job.
struct JobOutcome {
  std::optional<Time> start;  ///< When its first attempt started.
  std::optional<Time> end;
  /// Run time that counted towards its end. For a killed job, that of the last attempt.
  Duration ran{};
  Duration wasted{};  ///< Run time of attempts whose work was lost, including one that was killed.
  uint32_t preemptions = 0;
  bool is_killed = false;
  bool has_slipped = false;  ///< It started later than it was first promised.
};

/// Runs the server's planner over a workload. At each moment jobs end, then others arrive, and then
/// there is one pass. `on_progress` is called with the number of jobs that have ended.
std::vector<JobOutcome> replay(const Workload& workload, const ReplayConfig& config,
                               const std::function<void(size_t)>& on_progress);

}  // namespace drover
