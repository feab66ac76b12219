#pragma once

#include <array>
#include <optional>
#include <tuple>
#include <vector>

#include "core/model/node/placement.hpp"
#include "core/model/policy/policy.hpp"
#include "planner/timeline/coarse_resources.hpp"
#include "planner/timeline/earliest_fit_index.hpp"
#include "planner/timeline/reservation_calendar.hpp"
#include "planner/timeline/resource_profile.hpp"
#include "planner/timeline/summary_tree.hpp"

namespace drover {

/// What a timeline needs to know to find a place for a job. The pointers are borrowed.
struct FitQuery {
  const Footprint* footprint = nullptr;
  const NodeAccess* access = nullptr;
  Duration time_limit{};
  /// For how long from its start the job must not overlap a promise. The adaptive policy sets this
  /// below the time limit, as a bet that the job will end early.
  Duration assumed_length = time_limit;
};

/// The least that each job in a group needs, so that the whole group can be ruled out at once.
struct MinimumFitQuery {
  CoarseResources on_node;
  uint32_t nodes = 1;
  uint64_t cores = 0;
  /// The jobs' shared constraints. Only the names in its footprint count, with their amounts.
  /// Its pointers are null if the jobs' constraints differ.
  FitQuery sample;
};

/// When and where a job can run.
struct TimeSlot {
  Time start;
  std::vector<NodePlacement> placements;
};

/// What is claimed of each node and of the licences over time. It answers two questions, each from
/// an index of its own: where a job can start now, and when it can start at the earliest. A change
/// only marks a node as stale, and the indexes are updated when they are next searched.
class Timeline {
 public:
  /// When a node that is asleep can be used.
  enum class Sleepers : uint8_t { once_woken, at_once };

  /// All the arguments must outlive the timeline.
  Timeline(const Policy& policy, const std::vector<NodeRecord>& nodes,
           const ReservationCalendar& calendar, Sleepers sleepers = Sleepers::once_woken);

  void set_time(Time now) { now_ = now; }
  /// Adds a claim's owner to its nodes if `times` is 1, or removes it if -1.
  void add_sole_user(Window window, const std::vector<NodePlacement>& placements,
                     const std::string& user, int64_t times);
  /// Like the calendar's, but it also minds nodes that are asleep or have another user's job.
  [[nodiscard]] Time first_open(size_t node, const NodeAccess& access, Time from, Duration length,
                                Time before) const;
  [[nodiscard]] bool is_open(size_t node, const NodeAccess& access, Time from,
                             Duration length) const {
    return first_open(node, access, from, length, from + Duration(1)) == from;
  }

  /// Call when a node is new, or its record or its reservations have changed.
  void touch(size_t node);
  /// Adds a claim if `times` is 1, or removes it if `times` is -1.
  void add(Window window, const std::vector<NodePlacement>& placements,
           const NamedAmounts& licences, int64_t times);

  [[nodiscard]] uint64_t free_cores(Time now);
  /// A quick test of a group of jobs. It returns false only if none of them can start now.
  [[nodiscard]] bool may_start(const MinimumFitQuery& least, Time now);
  [[nodiscard]] bool can_start(const FitQuery& query, Time now);
  /// Where the job should start now under the site's placement policy. Nothing if it does not fit.
  [[nodiscard]] std::optional<std::vector<NodePlacement>> place_now(const FitQuery& query,
                                                                    Time now);
  /// The job's earliest start that is before `before`. A running job counts as gone once its time
  /// limit has passed. The answer is exact for a job of one part, and may be later than necessary
  /// for a job with different kinds of node.
  [[nodiscard]] std::optional<TimeSlot> earliest(const FitQuery& query, Time now,
                                                 Time before = kNever);

  /// These list the nodes on which the job could start: now, or at `start` if running jobs end by
  /// their time limits. The query must outlive the search.
  CandidateSearch search_now(const FitQuery& query, Time now);
  CandidateSearch search_at(const FitQuery& query, Time start);
  [[nodiscard]] bool has_licences_now(const FitQuery& query, Time now) const;
  [[nodiscard]] bool has_licences_at(const FitQuery& query, Time start) const;

  [[nodiscard]] const Resources& capacity(size_t node) const;
  [[nodiscard]] Resources held(size_t node) const { return profiles_[node].held(); }
  [[nodiscard]] const NamedAmounts& licences() const { return policy_->licences; }
  [[nodiscard]] NamedAmounts licences_held() const { return licences_.held().others; }
  /// What is free on the node now, and stays free for `length`.
  [[nodiscard]] Resources free_now(size_t node, Time now, Duration length) const;

 private:
  /// A node's position in the order in which the placement policy tries nodes.
  struct PlacementKey {
    std::string label;
    std::array<int64_t, 4> order{};
    size_t node = 0;
    auto operator<=>(const PlacementKey&) const = default;
  };
  /// The most that is free on any one node under a branch, and the total of their free cores.
  struct FreeSummary {
    CoarseResources free;
    CoarseResources lasting;    ///< The part of `free` that no promise will take.
    Time until = Time::min();   ///< A job that runs past this time can count only on `lasting`.
    Time closes = Time::min();  ///< When the next reservation begins.
    uint64_t all_cores = 0;

    bool operator==(const FreeSummary&) const = default;
    void merge(const FreeSummary& other);
  };
  using FreeNodeIndex = SummaryTree<PlacementKey, FreeSummary>;
  /// What each EarliestFitIndex measures. kIdleness is 1 once all of a node's cores are free.
  enum Dimension : uint8_t {
    kCoreCount,
    kMemorySize,
    kGpuCount,
    kIdleness,
    kCoresWithMemory,
    kDimensions
  };
  /// Finds the earliest start of one part of a job.
  class Sweep;

  struct SoleUse {
    Window window;
    std::string user;
  };

  [[nodiscard]] bool must_wake(size_t node) const {
    return sleepers_ == Sleepers::once_woken && (*nodes_)[node].is_powered_down();
  }
  void refresh_free_nodes(Time now);
  void refresh_free_node(size_t node, Time now);
  [[nodiscard]] PlacementKey placement_key_of(size_t node, const Resources& free) const;

  [[nodiscard]] bool has_cores_and_licences(const FitQuery& query, Time now);
  template <class Visit>
  void scan_free_nodes(const CoarseResources& wanted, const FitQuery& query, Time now,
                       const Visit& visit);

  [[nodiscard]] size_t leaves() const;
  void refresh_earliest_fit(const CoarseResources& wanted);
  [[nodiscard]] EarliestFitIndex::FreeSteps free_steps_of(size_t node, Dimension dimension) const;
  /// A lower bound on when any node under this branch has `wanted` free.
  [[nodiscard]] Time soonest(size_t branch, const CoarseResources& wanted) const;
  [[nodiscard]] Resources free_at(size_t node, const FitQuery& query, Time start) const;

  const Policy* policy_;
  const std::vector<NodeRecord>* nodes_;
  const ReservationCalendar* calendar_;
  Sleepers sleepers_;
  Time now_;
  std::vector<std::vector<SoleUse>> sole_uses_;
  std::vector<ResourceProfile> profiles_;
  ResourceProfile licences_;
  FreeNodeIndex free_nodes_;  ///< Holds only the nodes that have a free core.
  std::vector<FreeNodeIndex::Branch*> branch_by_node_;
  std::vector<bool> is_stale_;
  std::vector<size_t> stale_nodes_;
  std::array<EarliestFitIndex, kDimensions> earliest_fit_;
};

}  // namespace drover
