#pragma once

#include <array>
#include <optional>
#include <tuple>
#include <vector>

#include "core/model/placement.hpp"
#include "core/model/policy.hpp"
#include "planner/calendar.hpp"
#include "planner/extent.hpp"
#include "planner/outlook.hpp"
#include "planner/profile.hpp"
#include "planner/summary_tree.hpp"

namespace drover {

/// A job, as far as room goes. The pointers are borrowed.
struct Wish {
  const Footprint* footprint = nullptr;
  const Access* access = nullptr;
  Duration time_limit{};
  /// For how long it must keep out of promised room. Less than its limit is a bet.
  Duration exposure = time_limit;
};

/// What some jobs all need at least. With no `sample`, nothing else is known of them.
struct Floorspace {
  Extent on_node;
  uint32_t nodes = 1;
  uint64_t cores = 0;
  Wish sample;  ///< Only the names in its footprint count, and not the amounts.
};

struct Slot {
  Time start;
  std::vector<NodePlacement> seats;
};

/// What is taken of each node and of the licences, from now on, with the indexes that find room.
class Timeline {
 public:
  /// All three must outlive it.
  Timeline(const Policy& policy, const std::vector<NodeRecord>& nodes, const Calendar& calendar);

  /// Call when a node is new, or its record or its reservations have changed.
  void touch(size_t node);
  /// `times` is 1, or -1 to take a claim back.
  void add(Window window, const std::vector<NodePlacement>& seats, const NamedAmounts& licences,
           int64_t times);

  [[nodiscard]] uint64_t free_cores(Time now);
  /// False only if none of those jobs can start now.
  [[nodiscard]] bool may_start(const Floorspace& least, Time now);
  [[nodiscard]] bool can_start(const Wish& wish, Time now);
  /// Where the job should start now, by the site's placement.
  [[nodiscard]] std::optional<std::vector<NodePlacement>> seats_now(const Wish& wish, Time now);
  /// Overdue claims count as gone. It is exact for a job of one part.
  [[nodiscard]] std::optional<Slot> earliest(const Wish& wish, Time now, Time before = kNever);

  /// The nodes on which the job could start now, or at `start` if all that is due by then has gone.
  CandidateSearch search_now(const Wish& wish, Time now);
  CandidateSearch search_at(const Wish& wish, Time start);
  [[nodiscard]] bool has_licences_now(const Wish& wish, Time now) const;
  [[nodiscard]] bool has_licences_at(const Wish& wish, Time start) const;

  [[nodiscard]] const Resources& capacity(size_t node) const;
  [[nodiscard]] Resources held(size_t node) const { return profiles_[node].held(); }
  [[nodiscard]] const NamedAmounts& licences() const { return policy_->licences; }
  [[nodiscard]] NamedAmounts licences_held() const { return licences_.held().others; }
  /// What is free now, and stays so for this long.
  [[nodiscard]] Resources room_now(size_t node, Time now, Duration length) const;

 private:
  /// Where a node stands in the order of placement.
  struct Berth {
    std::string label;
    std::array<int64_t, 4> order{};
    size_t node = 0;
    auto operator<=>(const Berth&) const = default;
  };
  struct Gap {
    Extent free;
    Extent lasting;             ///< What no promise will take of that.
    Time until = Time::min();   ///< After this, no more than `lasting` is left.
    Time closes = Time::min();  ///< For a reservation.
    uint64_t all_cores = 0;

    bool operator==(const Gap&) const = default;
    void absorb(const Gap& other);
  };
  using Berths = SummaryTree<Berth, Gap>;
  enum Dimension : uint8_t {
    kCoreCount,
    kMemorySize,
    kGpuCount,
    kIdleness,
    kCoresWithMemory,
    kDimensions
  };
  class Sweep;

  void refresh_berths(Time now);
  void refresh_berth(size_t node, Time now);
  [[nodiscard]] Berth berth_of(size_t node, const Resources& free) const;

  [[nodiscard]] bool may_seat(const Wish& wish, Time now);
  template <class Visit>
  void scan_berths(const Extent& wanted, const Wish& wish, Time now, const Visit& visit);

  [[nodiscard]] size_t leaves() const;
  void refresh_outlooks(const Extent& wanted);
  [[nodiscard]] Outlook::Stairs stairs_of(size_t node, Dimension dimension) const;
  /// No node under this branch has that much free any sooner.
  [[nodiscard]] Time soonest(size_t branch, const Extent& wanted) const;
  [[nodiscard]] Resources room_at(size_t node, const Wish& wish, Time start) const;

  const Policy* policy_;
  const std::vector<NodeRecord>* nodes_;
  const Calendar* calendar_;
  std::vector<Profile> profiles_;
  Profile licences_;
  Berths berths_;  ///< Of the nodes that have a free core.
  std::vector<Berths::Branch*> berth_by_node_;
  std::vector<bool> is_berth_stale_;
  std::vector<size_t> stale_berths_;
  std::array<Outlook, kDimensions> outlooks_;
};

}  // namespace drover
