#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "planner/replay/workload.hpp"

namespace drover {

/// One way to schedule a workload.
struct ReplayConfig {
  std::string name;
  Policy policy;
  std::vector<Credentials>
      associations;                ///< The workload's, with this policy's defaults filled in.
  std::optional<Overrun> overrun;  ///< In place of what the queues say.
};

/// What became of one job.
struct JobOutcome {
  std::optional<Time> start;  ///< Of its first attempt.
  std::optional<Time> end;
  Duration ran{};     ///< To some purpose, or in the attempt that was killed.
  Duration wasted{};  ///< In attempts that came to nothing, that one too.
  uint32_t preemptions = 0;
  bool is_killed = false;
  bool has_slipped = false;  ///< It started later than it was first promised.
};

/// Runs the server's planner over a workload. At each moment jobs end, then others arrive, and then
/// there is one pass. `on_progress` hears how many have ended.
std::vector<JobOutcome> replay(const Workload& workload, const ReplayConfig& config,
                               const std::function<void(size_t)>& on_progress);

}  // namespace drover
