#include "planner/timeline/reservation_windows.hpp"

#include <date/tz.h>

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

using std::chrono::days;

constexpr days kHorizon{400};

/// Converts a local time. When the clocks go back and a time occurs twice, `which` picks one, so
/// that a window can include both. A time that the clocks skip becomes the moment of the change.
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

}  // namespace drover
