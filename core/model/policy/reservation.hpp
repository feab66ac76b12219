#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/fields.hpp"
#include "core/base/units.hpp"
#include "core/model/common/access.hpp"

namespace drover {

/// A rerunnable job with no time limit may start on a reservation's nodes until this long before
/// the reservation. If it is still running when the reservation begins, it is queued again.
inline constexpr Duration kReservationLead = std::chrono::days(1);

/// Hours that repeat on some days of each week, in the local time of a time zone.
struct Recurrence {
  static constexpr uint32_t kEveryDay = 0x7F;

  /// Has a bit for each day on which a window starts. Sunday is the lowest bit.
  uint32_t days = kEveryDay;
  Duration from{};  ///< The time of day, as a local clock shows it.
  Duration to{};    ///< If this is not after `from`, the window ends on the next day.
  std::string zone;
  DROVER_FIELDS(days, from, to, zone)
};

/// Sets whole nodes aside for a time, so that only some jobs may use them. A reservation that
/// admits no job is for maintenance.
struct Reservation {
  std::string name;
  /// Names or properties. A node that has any one of them is reserved. If there are none, all nodes
  /// are.
  std::vector<std::string> nodes;
  Time start;
  Time end = kNever;
  std::optional<Recurrence> recurrence;
  // A job is admitted if it matches any one of the next five fields.
  People people;
  std::vector<std::string> accounts;
  std::vector<std::string> queues;
  std::vector<std::string> qos;
  std::optional<Duration> max_time;
  std::string note;
  std::string pattern;  ///< A regular expression for the names of further nodes.
  DROVER_FIELDS(name, nodes, start, end, recurrence, people, accounts, queues, qos, max_time, note,
                pattern)
};

struct Window {
  Time start;
  Time end;
  DROVER_FIELDS(start, end)
  bool operator==(const Window&) const = default;
};

Result<> validate(const Reservation& reservation);
/// Whether a POSIX extended expression is found in `name`, in any letter case.
Result<bool> matches(const std::string& pattern, const std::string& name);
/// Returns text such as "ann, @physics, queue short", or "nobody".
std::string describe_access(const Reservation& reservation);
/// Returns text such as "Mon,Tue 08:00-18:00 Europe/Oslo".
std::string to_string(const Recurrence& recurrence);
/// Reads "Mon", "monday" or "Mon-Fri" as bits of Recurrence::days.
Result<uint32_t> parse_days(std::string_view text);

/// Reads "08:00" or "24:00".
Result<Duration> parse_time_of_day(std::string_view text);

/// Reads "Mon-Fri 19:00-07:00", "Sat-Sun" or "19:00-07:00". The result has no zone.
Result<Recurrence> parse_hours(std::string_view text);

/// Whether these hours include a local time, which is given as the time since Sunday began.
bool covers(const Recurrence& hours, Duration since_sunday);

}  // namespace drover
