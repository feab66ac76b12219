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

/// What keeps one job off nodes: reservations, and a missing account. Reservations
/// go by their position in the calendar.
struct NodeAccess {
  std::vector<uint32_t> admitted_by;
  std::optional<uint32_t> confined_to;  ///< Past the last one, if there is no such reservation.
  bool makes_way = false;  ///< It has no time limit, and can be queued again for a reservation.
  std::optional<uint32_t> user;  ///< The calendar's number for its owner, if some node lacks them.
  auto operator<=>(const NodeAccess&) const = default;

  /// For how long from its start a job of that length must be clear of reservations.
  [[nodiscard]] Duration clear_for(Duration length) const {
    return makes_way ? std::min(length, kReservationLead) : length;
  }
};

/// When each reservation is in force, and on which nodes.
class ReservationCalendar {
 public:
  explicit ReservationCalendar(std::vector<Reservation> reservations);

  /// Takes note of a node that is new or has changed.
  void set_node(size_t node, const NodeRecord& record);
  /// Whether the accesses that it has given out still hold once it has taken note of that node.
  [[nodiscard]] bool knows_users_of(const NodeRecord& record) const;
  /// Returns the nodes on which a window has ended since the last call.
  std::vector<size_t> advance(Time now);
  /// When a window next begins or ends.
  [[nodiscard]] Time next_change(Time now) const;

  [[nodiscard]] NodeAccess access_of(const Credentials& who, const Needs& needs) const;
  /// The first start, from `from` on, of so long a time in which the job may use the node.
  [[nodiscard]] Time first_open(size_t node, const NodeAccess& access, Time from, Duration length,
                                Time before = kNever) const;
  [[nodiscard]] bool is_open(size_t node, const NodeAccess& access, Time from,
                             Duration length) const {
    return first_open(node, access, from, length, from + Duration(1)) == from;
  }
  /// The reservation, and its window, that first keeps the job off the node from `from` on.
  [[nodiscard]] std::optional<std::pair<const Reservation*, Window>> next_blocking(
      size_t node, const NodeAccess& access, Time from) const;

  [[nodiscard]] const std::vector<Reservation>& reservations() const { return reservations_; }
  /// The one in force at that time, or else the next.
  [[nodiscard]] std::optional<Window> window(size_t reservation, Time from) const;

 private:
  std::vector<Reservation> reservations_;
  std::vector<std::vector<Window>> windows_;
  std::vector<std::vector<uint32_t>> by_node_;
  std::map<std::string, uint32_t> missing_users_;
  std::vector<std::vector<uint32_t>> missing_users_by_node_;
  Window unchanged_{kNever, kNever};  ///< No window ends within this.
};

}  // namespace drover
