#pragma once

#include <optional>
#include <vector>

#include "planner/pass/run_table.hpp"
#include "planner/timeline/cluster_resources.hpp"

namespace drover {

/// How long a job waits for room that another should have left, before it looks elsewhere.
inline constexpr Duration kLongestWaitForVictims = std::chrono::minutes(10);

struct Victim {
  Run* run = nullptr;
  Resources freed;
  double loss = 0;          ///< In core-seconds.
  bool is_overdue = false;  ///< It goes because its time is up, and is not preempted.
};

/// Seats, and the runs that must first give way.
struct StartPlan {
  std::vector<NodePlacement> placements;
  std::vector<Victim> victims;
};

/// Picks the runs that lose least by giving way to one job: those that it may preempt and, once its
/// promised start has come, those that are past their limits.
class VictimSelector {
 public:
  VictimSelector(ClusterResources& cluster, const RunTable& runs, const PlannedJob& job,
                 bool is_due, Time now)
      : cluster_(&cluster), runs_(&runs), job_(&job), is_due_(is_due), now_(now) {}

  /// On the cheapest of the nodes that `search` shows.
  [[nodiscard]] std::optional<StartPlan> select(const CandidateSearch& search) const;
  [[nodiscard]] std::optional<StartPlan> select(std::vector<NodePlacement> placements) const;

 private:
  /// Whether the run goes, or can be made to, without being preempted.
  [[nodiscard]] bool is_overdue(const Run& run) const;
  /// Nothing if it cannot be made to give way.
  [[nodiscard]] std::optional<Victim> as_victim(Run& run, Resources held) const;
  [[nodiscard]] std::vector<Victim> victims_on(size_t node) const;
  /// The victims to take so that `wanted` fits beside what then is still held.
  static std::optional<std::vector<Victim>> cheapest(std::vector<Victim> victims,
                                                     const Resources& wanted,
                                                     const Resources& capacity, Resources held);

  ClusterResources* cluster_;
  const RunTable* runs_;
  const PlannedJob* job_;
  bool is_due_;
  Time now_;
};

}  // namespace drover
