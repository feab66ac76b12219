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

/// A job, as far as room goes. The pointers are borrowed.
struct FitQuery {
  const Footprint* footprint = nullptr;
  const NodeAccess* access = nullptr;
  Duration time_limit{};
  /// For how long it must keep out of promised room. Less than its limit is a bet.
  Duration assumed_length = time_limit;
};

/// What some jobs all need at least. With no `sample`, nothing else is known of them.
struct MinimumFitQuery {
  CoarseResources on_node;
  uint32_t nodes = 1;
  uint64_t cores = 0;
  FitQuery sample;  ///< Only the names in its footprint count, and not the amounts.
};

struct TimeSlot {
  Time start;
  std::vector<NodePlacement> placements;
};

/// What is taken of each node and of the licences, from now on, with the indexes that find room.
class Timeline {
 public:
  /// All three must outlive it.
  Timeline(const Policy& policy, const std::vector<NodeRecord>& nodes,
           const ReservationCalendar& calendar);

  /// Call when a node is new, or its record or its reservations have changed.
  void touch(size_t node);
  /// `times` is 1, or -1 to take a claim back.
  void add(Window window, const std::vector<NodePlacement>& placements,
           const NamedAmounts& licences, int64_t times);

  [[nodiscard]] uint64_t free_cores(Time now);
  /// False only if none of those jobs can start now.
  [[nodiscard]] bool may_start(const MinimumFitQuery& least, Time now);
  [[nodiscard]] bool can_start(const FitQuery& query, Time now);
  /// Where the job should start now, by the site's placement.
  [[nodiscard]] std::optional<std::vector<NodePlacement>> place_now(const FitQuery& query,
                                                                    Time now);
  /// Overdue claims count as gone. It is exact for a job of one part.
  [[nodiscard]] std::optional<TimeSlot> earliest(const FitQuery& query, Time now,
                                                 Time before = kNever);

  /// The nodes on which the job could start now, or at `start` if all that is due by then has gone.
  CandidateSearch search_now(const FitQuery& query, Time now);
  CandidateSearch search_at(const FitQuery& query, Time start);
  [[nodiscard]] bool has_licences_now(const FitQuery& query, Time now) const;
  [[nodiscard]] bool has_licences_at(const FitQuery& query, Time start) const;

  [[nodiscard]] const Resources& capacity(size_t node) const;
  [[nodiscard]] Resources held(size_t node) const { return profiles_[node].held(); }
  [[nodiscard]] const NamedAmounts& licences() const { return policy_->licences; }
  [[nodiscard]] NamedAmounts licences_held() const { return licences_.held().others; }
  /// What is free now, and stays so for this long.
  [[nodiscard]] Resources free_now(size_t node, Time now, Duration length) const;

 private:
  /// Where a node stands in the order of placement.
  struct PlacementKey {
    std::string label;
    std::array<int64_t, 4> order{};
    size_t node = 0;
    auto operator<=>(const PlacementKey&) const = default;
  };
  struct FreeSummary {
    CoarseResources free;
    CoarseResources lasting;    ///< What no promise will take of that.
    Time until = Time::min();   ///< After this, no more than `lasting` is left.
    Time closes = Time::min();  ///< For a reservation.
    uint64_t all_cores = 0;

    bool operator==(const FreeSummary&) const = default;
    void merge(const FreeSummary& other);
  };
  using FreeNodeIndex = SummaryTree<PlacementKey, FreeSummary>;
  enum Dimension : uint8_t {
    kCoreCount,
    kMemorySize,
    kGpuCount,
    kIdleness,
    kCoresWithMemory,
    kDimensions
  };
  class Sweep;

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
  /// No node under this branch has that much free any sooner.
  [[nodiscard]] Time soonest(size_t branch, const CoarseResources& wanted) const;
  [[nodiscard]] Resources free_at(size_t node, const FitQuery& query, Time start) const;

  const Policy* policy_;
  const std::vector<NodeRecord>* nodes_;
  const ReservationCalendar* calendar_;
  std::vector<ResourceProfile> profiles_;
  ResourceProfile licences_;
  FreeNodeIndex free_nodes_;  ///< Of the nodes that have a free core.
  std::vector<FreeNodeIndex::Branch*> branch_by_node_;
  std::vector<bool> is_stale_;
  std::vector<size_t> stale_nodes_;
  std::array<EarliestFitIndex, kDimensions> earliest_fit_;
};

}  // namespace drover
