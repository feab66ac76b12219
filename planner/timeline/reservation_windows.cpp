#include "planner/timeline/reservation_windows.hpp"

#include <date/tz.h>

#include <algorithm>
#include <sstream>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "planner/timeline/resource_profile.hpp"

namespace drover {
namespace {

using std::chrono::days;

constexpr days kHorizon{400};

/// An hour that comes twice is inside the window both times. One that is skipped ends at the jump.
Time instant_of(const date::time_zone& zone, date::local_time<Duration> shown, date::choose which) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(shown);
  return zone.to_sys(seconds, which);
}

}  // namespace

bool covers(const Reservation& reservation, const NodeRecord& node) {
  const std::string& pattern = reservation.pattern;
  return (pattern.empty() ? reservation.nodes.empty()
                          : matches(pattern, node.name).value_or(false)) ||
         std::ranges::any_of(reservation.nodes,
                             [&](const std::string& one) { return node.is(one); });
}

std::vector<std::string> unknown_nodes(const std::vector<Reservation>& reservations,
                                       const std::vector<NodeRecord>& nodes) {
  std::vector<std::string> complaints;
  for (const Reservation& reservation : reservations) {
    const auto unknown = std::ranges::find_if(reservation.nodes, [&](const std::string& name) {
      return std::ranges::none_of(nodes, [&](const NodeRecord& node) { return node.is(name); });
    });
    if (!reservation.pattern.empty() && std::ranges::none_of(nodes, [&](const NodeRecord& node) {
          return matches(reservation.pattern, node.name).value_or(false);
        })) {
      complaints.push_back(fmt::format("reservation {}: no node's name matches {}",
                                       reservation.name, quote(reservation.pattern)));
    }
    if (unknown != reservation.nodes.end()) {
      complaints.push_back(fmt::format("reservation {}: no node has the name or property {}",
                                       reservation.name, quote(*unknown)));
    }
  }
  return complaints;
}

std::vector<Window> windows_of(const Reservation& reservation, Time from) {
  std::vector<Window> windows;
  const auto add = [&](Time start, Time end) {
    start = std::max(start, reservation.start);
    end = std::min(end, reservation.end);
    if (start >= end || end <= from) {
      return;
    }
    if (!windows.empty() && start <= windows.back().end) {
      windows.back().end = std::max(windows.back().end, end);
    } else {
      windows.push_back({start, end});
    }
  };
  Time beyond = Time::min();
  if (const auto& repeats = reservation.recurrence) {
    const date::time_zone& zone = *date::locate_zone(repeats->zone);
    const Time first = std::max(from, reservation.start);
    const date::local_days today = std::chrono::floor<days>(zone.to_local(first));
    for (date::local_days day = today - days(1); day <= today + kHorizon; day += days(1)) {
      if (((repeats->days >> date::weekday(day).c_encoding()) & 1U) != 0) {
        add(instant_of(zone, day + repeats->from, date::choose::earliest),
            instant_of(zone, day + days(repeats->to > repeats->from ? 0 : 1) + repeats->to,
                       date::choose::latest));
      }
    }
    beyond = first + kHorizon;
  }
  add(beyond, kNever);
  return windows;
}

Result<std::string> find_time_zone(const std::string& name) try {
  return (name.empty() ? date::current_zone() : date::locate_zone(name))->name();
} catch (const std::runtime_error&) {
  return fail(Fault::invalid,
              R"({} is not known; set time_zone to one like "Europe/Oslo" or "UTC")",
              name.empty() ? "the system's time zone" : "the time zone " + quote(name));
}

Result<Time> parse_local_time(std::string_view text, const std::string& zone) {
  for (const char* pattern : {"%F %T", "%FT%T", "%F %R", "%FT%R", "%F"}) {
    std::istringstream stream{std::string(trim(text))};
    if (date::local_seconds shown; stream >> date::parse(pattern, shown) && stream.peek() == EOF) {
      return instant_of(*date::locate_zone(zone), shown, date::choose::earliest);
    }
  }
  return fail(Fault::invalid, R"({} is not a date and time; write it like "2027-01-31 18:00")",
              quote(text));
}

ReservationCalendar::ReservationCalendar(std::vector<Reservation> reservations)
    : reservations_(std::move(reservations)), windows_(reservations_.size()) {}

void ReservationCalendar::set_node(size_t node, const NodeRecord& record) {
  by_node_.resize(std::max(by_node_.size(), node + 1));
  by_node_[node].clear();
  for (uint32_t i = 0; i < reservations_.size(); ++i) {
    if (covers(reservations_[i], record)) {
      by_node_[node].push_back(i);
    }
  }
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
