#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "planner/policy/associations.hpp"
#include "planner/queue/pending_queue.hpp"
#include "planner/timeline/cluster_resources.hpp"

namespace drover {

/// An allocation that takes over the resources of a run, once those before it have ended.
struct Follower {
  AllocationId id{};
  JobNumber job{};
  Time since;
  Duration time_limit{};
};

/// One allocation, as the planner sees it.
struct Run {
  enum class Phase : uint8_t {
    awaiting,  ///< Its victims have not gone yet, and its job has not been told to start.
    running,
    /// It has been ordered to suspend, and its cores are not free yet.
    suspending,
    suspended,  ///< It keeps its claim, so that only a job that may preempt it gets its cores.
    /// It has been ordered to stop, or is exiting.
    leaving
  };

  AllocationId id{};
  PlannedJob holder;
  std::vector<NodePlacement> placements;
  Phase phase = Phase::running;
  Time start;
  Time end;                      ///< When its claim on the timeline ends.
  std::optional<Time> promised;  ///< The start time that it was first promised, if any.
  Duration time_left{};          ///< What is left of its time limit while it is suspended.
  bool may_extend = false;       ///< Whether it may still run past its time limit.
  bool makes_way = false;        ///< It must leave when a reservation on its nodes begins.
  bool moves_job = false;  ///< It is in another queue than the one that its job was waiting in.
  std::optional<AllocationId> chain;  ///< See ChainTable.
  std::vector<Follower> followers;
  Cost set_aside;  ///< Its greatest cost. None of it is freed before the whole run ends.

  [[nodiscard]] bool is_suspended() const;
  /// Whether it is about to give up its cores, because it was ordered to or its time is up.
  [[nodiscard]] bool is_making_way(Time now) const;
  [[nodiscard]] Load load() const;
};

Load load_of(const std::vector<NodePlacement>& placements);

/// When a job's claim on the timeline ends. With no time limit, that is kFarOff.
Time claim_end(Time start, Duration time_limit);

/// Owns the allocations, and keeps the timelines, limit counters and fairshare consistent with
/// them.
class RunTable {
 public:
  RunTable(ClusterResources& cluster, Associations& associations, PendingQueue& pending)
      : cluster_(&cluster), associations_(&associations), pending_(&pending) {}

  Run& add(Run run, Time now);
  void remove(const Run& run, Time now);
  /// Frees one node of a run that has several.
  void vacate(Run& run, size_t node, Time now);
  /// Any change to a run's phase, end or `may_extend` must go through here, because its claims and
  /// the subsets below depend on them.
  template <class Edit>
  void change(Run& run, Time now, const Edit& edit) {
    apply(run, -1, now);
    edit(run);
    apply(run, 1, now);
  }

  Run* find(AllocationId id);
  [[nodiscard]] const std::unordered_map<AllocationId, Run>& all() const { return runs_; }
  [[nodiscard]] const std::vector<Run*>& on_node(size_t node) const;

  /// The subsets spare a pass from looking at every run. They are ordered, so that plans repeat.
  using Subset = std::map<AllocationId, Run*>;
  [[nodiscard]] const Subset& awaiting() const { return awaiting_; }
  [[nodiscard]] const Subset& suspended() const { return suspended_; }
  /// The runs that may go on past their time limits.
  [[nodiscard]] const Subset& extending() const { return extending_; }
  /// The runs that hold licences.
  [[nodiscard]] const Subset& licensed() const { return licensed_; }

 private:
  /// Adds everything that follows from the run if `times` is 1, or removes it if `times` is -1.
  void apply(Run& run, int64_t times, Time now);
  void count(const Run& run, const Load& load, int64_t times, Time now);

  ClusterResources* cluster_;
  Associations* associations_;
  PendingQueue* pending_;
  std::unordered_map<AllocationId, Run> runs_;
  std::vector<std::vector<Run*>> by_node_;
  Subset awaiting_;
  Subset suspended_;
  Subset extending_;
  Subset licensed_;
};

}  // namespace drover
