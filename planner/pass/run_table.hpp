#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "planner/policy/associations.hpp"
#include "planner/queue/pending_queue.hpp"
#include "planner/timeline/cluster_resources.hpp"

namespace drover {

/// One allocation, as the planner sees it.
struct Run {
  enum class Phase : uint8_t {
    awaiting,  ///< Its room is still being cleared, and its job has not been told.
    running,
    suspending,
    suspended,  ///< It keeps its claim, so that only a job that may preempt it gets its cores.
    leaving
  };

  AllocationId id{};
  PlannedJob holder;
  std::vector<NodePlacement> placements;
  Phase phase = Phase::running;
  Time start;
  Time end;                      ///< Of its claim.
  std::optional<Time> promised;  ///< The start that it was first promised.
  Duration time_left{};          ///< While it is suspended.
  bool may_extend = false;       ///< Until it is told otherwise.
  bool makes_way = false;        ///< It must leave when a reservation on its nodes begins.

  [[nodiscard]] bool is_suspended() const;
  [[nodiscard]] bool is_making_way(Time now) const;
  [[nodiscard]] Load load() const;
};

/// When the claim of a job that starts then ends.
Time claim_end(Time start, Duration time_limit);

/// Owns the allocations, and keeps the estate and the parties in step with them.
class RunTable {
 public:
  RunTable(ClusterResources& cluster, Associations& associations, PendingQueue& pending)
      : cluster_(&cluster), associations_(&associations), pending_(&pending) {}

  Run& add(Run run, Time now);
  void remove(const Run& run, Time now);
  /// Frees one node of several.
  void vacate(Run& run, size_t node, Time now);
  /// Any change to its phase, end or extension goes through here.
  template <class Edit>
  void change(Run& run, Time now, const Edit& edit) {
    apply(run, -1, now);
    edit(run);
    apply(run, 1, now);
  }

  Run* find(AllocationId id);
  [[nodiscard]] const std::unordered_map<AllocationId, Run>& all() const { return runs_; }
  [[nodiscard]] const std::vector<Run*>& on_node(size_t node) const;

  using Subset = std::map<AllocationId, Run*>;
  [[nodiscard]] const Subset& awaiting() const { return awaiting_; }
  [[nodiscard]] const Subset& suspended() const { return suspended_; }
  [[nodiscard]] const Subset& extending() const { return extending_; }
  [[nodiscard]] const Subset& licensed() const { return licensed_; }

 private:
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
