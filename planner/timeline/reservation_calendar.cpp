#include "planner/timeline/reservation_calendar.hpp"

#include <algorithm>

#include "core/model/policy/policy.hpp"
#include "planner/timeline/reservation_windows.hpp"
#include "planner/timeline/resource_profile.hpp"

namespace drover {

ReservationCalendar::ReservationCalendar(std::vector<Reservation> reservations,
                                         bool has_single_user_nodes)
    : reservations_(std::move(reservations)),
      has_single_user_nodes_(has_single_user_nodes),
      windows_(reservations_.size()) {}

void ReservationCalendar::set_node(size_t node, const NodeRecord& record) {
  by_node_.resize(std::max(by_node_.size(), node + 1));
  by_node_[node].clear();
  for (uint32_t i = 0; i < reservations_.size(); ++i) {
    if (covers(reservations_[i], record)) {
      by_node_[node].push_back(i);
    }
  }
  stay_by_node_.resize(by_node_.size());
  stay_by_node_[node] = record.is_powered_down()
                            ? Stay{.length = record.power.lifetime.value_or(kNoTimeLimit)}
                            : Stay{.until = record.facts.leaves_at.value_or(kNever)};
  missing_users_by_node_.resize(by_node_.size());
  missing_users_by_node_[node].clear();
  for (const MissingAccount& missing : record.missing_accounts) {
    missing_users_by_node_[node].push_back(
        missing_users_.try_emplace(missing.user, missing_users_.size()).first->second);
  }
}

bool ReservationCalendar::knows_users_of(const NodeRecord& record) const {
  return std::ranges::all_of(record.missing_accounts, [&](const MissingAccount& missing) {
    return missing_users_.contains(missing.user);
  });
}

std::vector<size_t> ReservationCalendar::advance(Time now) {
  if (unchanged_.start <= now && now < unchanged_.end) {
    return {};
  }
  const bool has_gone_back = now < unchanged_.start;
  unchanged_ = {now, kNever};
  for (size_t i = 0; i < reservations_.size(); ++i) {
    std::vector<Window>& windows = windows_[i];
    if (has_gone_back || (!windows.empty() && windows.front().end <= now)) {
      windows = windows_of(reservations_[i], now);
    }
    unchanged_.end = std::min(unchanged_.end, windows.empty() ? kNever : windows.front().end);
  }
  std::vector<size_t> nodes;
  for (size_t node = 0; node < by_node_.size(); ++node) {
    if (!by_node_[node].empty()) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

Time ReservationCalendar::next_change(Time now) const {
  Time next = kNever;
  for (size_t i = 0; i < reservations_.size(); ++i) {
    if (const auto coming = window(i, now)) {
      next = std::min(next, coming->start > now ? coming->start : coming->end);
    }
  }
  return next;
}

std::optional<Window> ReservationCalendar::window(size_t reservation, Time from) const {
  const std::vector<Window>& windows = windows_.at(reservation);
  const auto found = std::ranges::upper_bound(windows, from, {}, &Window::end);
  return found == windows.end() ? std::nullopt : std::optional(*found);
}

NodeAccess ReservationCalendar::access_of(const Credentials& who, const Needs& needs) const {
  NodeAccess access{.makes_way = !reservations_.empty() && needs.time_limit == kNoTimeLimit &&
                                 needs.is_rerunnable};
  if (has_single_user_nodes_) {
    access.sole_user = who.user;
  }
  if (const auto user = missing_users_.find(who.user); user != missing_users_.end()) {
    access.user = user->second;
  }
  for (uint32_t i = 0; i < reservations_.size(); ++i) {
    if (admits(reservations_[i], who, needs.time_limit)) {
      access.admitted_by.push_back(i);
    }
  }
  if (!needs.reservation.empty()) {
    access.confined_to = std::ranges::find(reservations_, needs.reservation, &Reservation::name) -
                         reservations_.begin();
  }
  return access;
}

std::optional<std::pair<const Reservation*, Window>> ReservationCalendar::next_blocking(
    size_t node, const NodeAccess& access, Time from) const {
  std::optional<std::pair<const Reservation*, Window>> first;
  for (const uint32_t i : by_node_[node]) {
    const auto coming =
        std::ranges::binary_search(access.admitted_by, i) ? std::nullopt : window(i, from);
    if (coming && (!first || coming->start < first->second.start)) {
      first = {&reservations_[i], *coming};
    }
  }
  return first;
}

Time ReservationCalendar::first_open(size_t node, const NodeAccess& access, Time from,
                                     Duration length, Time before) const {
  if ((access.confined_to && !std::ranges::binary_search(by_node_[node], *access.confined_to)) ||
      (access.user && std::ranges::count(missing_users_by_node_[node], *access.user) > 0)) {
    return before;
  }
  while (from < before) {
    const Time end = end_of(from, length);
    if (end > stay_by_node_[node].until || length > stay_by_node_[node].length) {
      break;
    }
    const Window own = access.confined_to
                           ? window(*access.confined_to, from).value_or(Window{kNever, kNever})
                           : Window{from, kNever};
    if (own.start > from || own.end < end) {
      from = own.start > from ? own.start : own.end;
    } else if (const auto blocking = next_blocking(node, access, from);
               blocking && blocking->second.start < end_of(from, access.clear_for(length))) {
      from = blocking->second.end;
    } else {
      return from;
    }
  }
  return before;
}

}  // namespace drover
