#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/protocol/messages.hpp"
#include "planner/policy/associations.hpp"
#include "planner/timeline/reservation_calendar.hpp"
#include "planner/timeline/timeline.hpp"

namespace drover {

/// The index of one of an estate's timelines.
enum class TimelineId : uint32_t {};
/// From here every claim shows.
inline constexpr TimelineId kMainTimeline{0};

/// A job that is about to start, or has.
struct PlannedJob {
  JobNumber job{};
  Association* association = nullptr;
  Needs needs;
  Time since;
  NodeAccess access;
  TimelineId timeline_id{};

  [[nodiscard]] FitQuery query() const { return {&needs.footprint, &access, needs.time_limit}; }
  [[nodiscard]] Demand demand(uint32_t starts) const {
    return {job, *association->who, needs, since, starts};
  }
};

/// The nodes, their reservations, and all claims on them.
///
/// A queue or QOS that preempts has a vantage of its own, which lacks the claims that it could take
/// over. So its jobs are planned like any others.
class ClusterResources {
 public:
  ClusterResources(const Policy& policy, std::vector<Reservation> reservations);
  ClusterResources(const ClusterResources&) = delete;
  ClusterResources& operator=(const ClusterResources&) = delete;
  ~ClusterResources() = default;

  /// Returns the node's position.
  size_t update(const NodeAvailability& availability);
  /// One that is not yet known is down.
  size_t node_named(const std::string& name);
  void advance(Time now);

  /// `times` is 1, or -1 to take the claim back.
  void claim(Window window, const std::vector<NodePlacement>& placements,
             const NamedAmounts& licences, const PlannedJob& holder, int64_t times);

  [[nodiscard]] TimelineId timeline_id_of(const Credentials& who) const;
  /// How a job of that vantage could preempt this one, if it could.
  [[nodiscard]] std::optional<Preemption> preemption(TimelineId timeline_id,
                                                     const PlannedJob& victim) const;
  [[nodiscard]] const Treatment& treatment_as_victim(TimelineId timeline_id,
                                                     const Credentials& who) const;

  Timeline& timeline(TimelineId timeline_id = kMainTimeline) {
    return timelines_.at(value_of(timeline_id));
  }
  std::deque<Timeline>& timelines() { return timelines_; }
  /// As if no job ran.
  Timeline& idle() { return idle_; }

  [[nodiscard]] const ReservationCalendar& calendar() const { return calendar_; }
  [[nodiscard]] bool is_open(const std::vector<NodePlacement>& placements, const NodeAccess& access,
                             Time from, Duration length) const;
  [[nodiscard]] const std::vector<NodeRecord>& nodes() const { return nodes_; }
  [[nodiscard]] Incarnation incarnation(size_t node) const { return incarnations_[node]; }

 private:
  void touch(size_t node);

  const Policy* policy_;
  std::vector<NodeRecord> nodes_;
  std::vector<Incarnation> incarnations_;
  std::unordered_map<std::string, size_t> node_by_name_;
  ReservationCalendar calendar_;
  std::vector<Section> preemptors_;  ///< For the vantages after the first.
  std::deque<Timeline> timelines_;
  Timeline idle_;
};

}  // namespace drover
