#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/protocol/messages.hpp"
#include "planner/calendar.hpp"
#include "planner/parties.hpp"
#include "planner/timeline.hpp"

namespace drover {

/// The index of one of an estate's timelines.
enum class Vantage : uint32_t {};
/// From here every claim shows.
inline constexpr Vantage kOverview{0};

/// A job that is about to start, or has.
struct Applicant {
  JobNumber job{};
  Party* party = nullptr;
  Needs needs;
  Time since;
  Access access;
  Vantage vantage{};

  [[nodiscard]] Wish wish() const { return {&needs.footprint, &access, needs.time_limit}; }
  [[nodiscard]] Demand demand(uint32_t starts) const {
    return {job, *party->who, needs, since, starts};
  }
};

/// The nodes, their reservations, and all claims on them.
///
/// A queue or QOS that preempts has a vantage of its own, which lacks the claims that it could take
/// over. So its jobs are planned like any others.
class Estate {
 public:
  Estate(const Policy& policy, std::vector<Reservation> reservations);
  Estate(const Estate&) = delete;
  Estate& operator=(const Estate&) = delete;
  ~Estate() = default;

  /// Returns the node's position.
  size_t update(const NodeAvailability& availability);
  /// One that is not yet known is down.
  size_t node_named(const std::string& name);
  void advance(Time now);

  /// `times` is 1, or -1 to take the claim back.
  void claim(Window window, const std::vector<NodePlacement>& seats, const NamedAmounts& licences,
             const Applicant& holder, int64_t times);

  [[nodiscard]] Vantage vantage_of(const Credentials& who) const;
  /// How a job of that vantage could preempt this one, if it could.
  [[nodiscard]] std::optional<Preemption> preemption(Vantage vantage,
                                                     const Applicant& victim) const;
  [[nodiscard]] const Treatment& treatment_as_victim(Vantage vantage, const Credentials& who) const;

  Timeline& timeline(Vantage vantage = kOverview) { return timelines_.at(value_of(vantage)); }
  std::deque<Timeline>& timelines() { return timelines_; }
  /// As if no job ran.
  Timeline& idle() { return idle_; }

  [[nodiscard]] const Calendar& calendar() const { return calendar_; }
  [[nodiscard]] bool is_open(const std::vector<NodePlacement>& seats, const Access& access,
                             Time from, Duration length) const;
  [[nodiscard]] const std::vector<NodeRecord>& nodes() const { return nodes_; }
  [[nodiscard]] Incarnation incarnation(size_t node) const { return incarnations_[node]; }

 private:
  void touch(size_t node);

  const Policy* policy_;
  std::vector<NodeRecord> nodes_;
  std::vector<Incarnation> incarnations_;
  std::unordered_map<std::string, size_t> node_by_name_;
  Calendar calendar_;
  std::vector<Section> preemptors_;  ///< For the vantages after the first.
  std::deque<Timeline> timelines_;
  Timeline idle_;
};

}  // namespace drover
