#pragma once

#include <functional>
#include <vector>

#include "planner/planner.hpp"
#include "planner/workload.hpp"

namespace drover {

/// Runs the server's planner over a workload, and returns when each job started. At each moment
/// jobs end, then others arrive, and then there is one pass. `on_progress` hears how many have
/// started.
std::vector<Time> replay(const Workload& workload, Discipline discipline,
                         const std::function<void(size_t)>& on_progress);

/// How well a schedule served its workload.
struct Score {
  using Seconds = std::chrono::duration<double>;

  Seconds mean_wait{};
  Duration p99_wait{};
  Duration max_wait{};
  /// Time in the system over run time, where a run counts as at least ten seconds.
  double mean_bounded_slowdown = 0;
  /// From the first submission to the last end.
  double utilisation = 0;
};

Score measure(const Workload& workload, const std::vector<Time>& starts);

}  // namespace drover
