#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/model/node/node_record.hpp"
#include "core/model/policy/demand.hpp"
#include "core/model/policy/reservation.hpp"

namespace drover {

/// What decides when a job may use a node, apart from free resources: reservations, and whether the
/// node has its owner's account. A reservation is identified by its index in the calendar.
struct NodeAccess {
  /// The reservations that let the job in, in ascending order.
  std::vector<uint32_t> admitted_by;
  /// The only reservation in which the job may run. If that does not exist, this is past the last
  /// index.
  std::optional<uint32_t> confined_to;
  /// Whether the job has no time limit and may be requeued when a reservation begins.
  bool makes_way = false;
  /// The calendar's number for the job's owner, if some node lacks that account.
  std::optional<uint32_t> user;
  /// The job's owner, if a node may run the jobs of only one user at a time.
  std::string sole_user;
  auto operator<=>(const NodeAccess&) const = default;

  /// For how long from its start a job of that length must be clear of reservations.
  [[nodiscard]] Duration clear_for(Duration length) const {
    return makes_way ? std::min(length, kReservationLead) : length;
  }
};

/// When each reservation is in force, and on which nodes.
class ReservationCalendar {
 public:
  explicit ReservationCalendar(std::vector<Reservation> reservations,
                               bool has_single_user_nodes = false);

  /// Records a node that is new or has changed.
  void set_node(size_t node, const NodeRecord& record);
  /// Whether the calendar already has a number for each account that the node lacks. If not, the
  /// NodeAccess values that it has returned for those users are out of date.
  [[nodiscard]] bool knows_users_of(const NodeRecord& record) const;
  /// Drops the windows that have ended. If any has, it returns all the nodes that have a
  /// reservation.
  std::vector<size_t> advance(Time now);
  /// When a window next begins or ends.
  [[nodiscard]] Time next_change(Time now) const;

  [[nodiscard]] NodeAccess access_of(const Credentials& who, const Needs& needs) const;
  /// The first time, at or after `from`, from which the job may use the node for `length`. Returns
  /// `before` if there is none earlier than that.
  [[nodiscard]] Time first_open(size_t node, const NodeAccess& access, Time from, Duration length,
                                Time before = kNever) const;
  [[nodiscard]] bool is_open(size_t node, const NodeAccess& access, Time from,
                             Duration length) const {
    return first_open(node, access, from, length, from + Duration(1)) == from;
  }
  /// The next reservation that keeps the job off the node at or after `from`, with its window.
  [[nodiscard]] std::optional<std::pair<const Reservation*, Window>> next_blocking(
      size_t node, const NodeAccess& access, Time from) const;

  [[nodiscard]] const std::vector<Reservation>& reservations() const { return reservations_; }
  /// The reservation's window that is in force at `from`, or else its next one.
  [[nodiscard]] std::optional<Window> window(size_t reservation, Time from) const;

 private:
  /// How long a pilot stays: until a time if it is there, or else for a length of time.
  struct Stay {
    Time until = kNever;
    Duration length = kNoTimeLimit;
  };

  std::vector<Reservation> reservations_;
  bool has_single_user_nodes_;
  std::vector<Stay> stay_by_node_;
  std::vector<std::vector<Window>> windows_;
  std::vector<std::vector<uint32_t>> by_node_;
  std::map<std::string, uint32_t> missing_users_;
  std::vector<std::vector<uint32_t>> missing_users_by_node_;
  Window unchanged_{kNever, kNever};  ///< No window ends within this span.
};

}  // namespace drover
