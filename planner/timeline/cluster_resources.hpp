#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/protocol/messages/messages.hpp"
#include "planner/policy/associations.hpp"
#include "planner/timeline/reservation_calendar.hpp"
#include "planner/timeline/timeline.hpp"

namespace drover {

/// Identifies one of the timelines in ClusterResources.
enum class TimelineId : uint32_t {};
/// The timeline that has every claim. Jobs that cannot preempt are planned on it.
inline constexpr TimelineId kMainTimeline{0};

/// What the planner keeps of a job that runs or has a promise.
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

/// The nodes, their reservations, and all claims on them. A claim is the resources that a running
/// or promised job takes, over a window of time.
///
/// Each queue or QOS that preempts has a timeline of its own, without the claims of the jobs that
/// it could preempt. On that timeline their resources look free, so a preempting job is started,
/// promised and backfilled by the same code as any other.
class ClusterResources {
 public:
  ClusterResources(const Policy& policy, std::vector<Reservation> reservations);
  ClusterResources(const ClusterResources&) = delete;
  ClusterResources& operator=(const ClusterResources&) = delete;
  ~ClusterResources() = default;

  /// Adds or updates a node, and returns its index.
  size_t update(const NodeAvailability& availability);
  /// Returns the node's index. An unknown node is added, and is down until it is updated.
  size_t node_named(const std::string& name);
  void advance(Time now);
  /// Call it for each job before it is planned. The bins for shared GPUs make every placement of a
  /// GPU job slower, so nodes get them only once some job needs them.
  void prepare_for(const Footprint& job);
  /// Returns the node as update() would keep it.
  [[nodiscard]] NodeRecord with_gpu_bins(NodeRecord node) const;
  [[nodiscard]] bool has_gpu_bins() const { return has_gpu_bins_; }
  void give_gpu_bins();

  /// Adds a claim to every timeline that should have it if `times` is 1, or removes it if -1.
  void claim(Window window, const std::vector<NodePlacement>& placements,
             const NamedAmounts& licences, const PlannedJob& holder, int64_t times);

  [[nodiscard]] TimelineId timeline_id_of(const Credentials& who) const;
  /// How a job that is planned on this timeline would preempt the victim. Nothing if it may not.
  [[nodiscard]] std::optional<Preemption> preemption(TimelineId timeline_id,
                                                     const PlannedJob& victim) const;
  /// The settings of the victim's queue or QOS, whichever kind the preemptor is.
  [[nodiscard]] const JobPolicy& policy_as_victim(TimelineId timeline_id,
                                                  const Credentials& who) const;

  Timeline& timeline(TimelineId timeline_id = kMainTimeline) {
    return timelines_.at(value_of(timeline_id));
  }
  std::deque<Timeline>& timelines() { return timelines_; }
  /// A timeline with no claims, which tells whether a job could start if nothing were running, and
  /// every node were awake.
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
  std::vector<Section> preemptors_;  ///< The queue or QOS of each timeline after the main one.
  std::deque<Timeline> timelines_;
  Timeline idle_;
  bool has_gpu_bins_ = false;
};

}  // namespace drover
