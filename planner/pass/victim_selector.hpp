#pragma once

#include <optional>
#include <vector>

#include "planner/pass/run_table.hpp"
#include "planner/timeline/cluster_resources.hpp"

namespace drover {

/// How long a job waits for a victim that should have gone, before it looks for other nodes.
inline constexpr Duration kLongestWaitForVictims = std::chrono::minutes(10);

/// A run that could give up its resources to another job.
struct Victim {
  Run* run = nullptr;
  Resources freed;
  double loss = 0;          ///< The work that would be lost, in core-seconds.
  bool is_overdue = false;  ///< It ends because its time is up, and is not preempted.
};

/// Where a job will run, and the runs that must first give up those resources.
struct StartPlan {
  std::vector<NodePlacement> placements;
  std::vector<Victim> victims;
};

/// Picks the runs to stop so that one job can start, at the least loss of work. It considers the
/// runs that the job may preempt. If `is_due` says that the job's promised start has come, it also
/// considers runs that are in overtime.
class VictimSelector {
 public:
  VictimSelector(ClusterResources& cluster, const RunTable& runs, const PlannedJob& job,
                 bool is_due, Time now)
      : cluster_(&cluster), runs_(&runs), job_(&job), is_due_(is_due), now_(now) {}

  /// Places the job on those of the nodes from `search` where victims lose least.
  [[nodiscard]] std::optional<StartPlan> select(const CandidateSearch& search) const;
  /// Picks victims for exactly these placements, and for the job's licences.
  [[nodiscard]] std::optional<StartPlan> select(std::vector<NodePlacement> placements) const;

 private:
  /// Whether the run is ending anyway, or can be ended for being past its limit.
  [[nodiscard]] bool is_overdue(const Run& run) const;
  /// What stopping the run would free of `held`, and at what loss. Nothing if it cannot be stopped.
  [[nodiscard]] std::optional<Victim> as_victim(Run& run, Resources held) const;
  [[nodiscard]] std::vector<Victim> victims_on(size_t node) const;
  /// Picks a cheap set of victims whose removal from `held` lets `wanted` fit in `capacity`.
  /// Returns nothing if even all of them would not do.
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
