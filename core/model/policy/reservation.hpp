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

/// A job with no time limit that may run again starts on a reservation's nodes until this long
/// before it, and is queued again if it is still there when the reservation begins.
inline constexpr Duration kReservationLead = std::chrono::days(1);

/// The same hours, by the clocks of a time zone, on some days of each week.
struct Recurrence {
  static constexpr uint32_t kEveryDay = 0x7F;

  uint32_t days = kEveryDay;  ///< A bit for each day on which a window starts, from Sunday.
  Duration from{};            ///< As the clock shows it.
  Duration to{};              ///< On the next day, unless it is after `from`.
  std::string zone;
  DROVER_FIELDS(days, from, to, zone)
};

/// Whole nodes that, for a time, only some jobs may use. One that lets none in is for maintenance.
struct Reservation {
  std::string name;
  std::vector<std::string> nodes;  ///< Names or properties, of which any will do. Empty: all.
  Time start;
  Time end = kNever;
  std::optional<Recurrence> recurrence;
  // Any one of these lets a job in.
  People people;
  std::vector<std::string> accounts;
  std::vector<std::string> queues;
  std::vector<std::string> qos;
  std::optional<Duration> max_time;
  std::string note;
  std::string pattern;  ///< A regular expression for the names of more nodes.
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
/// "ann, @physics, queue short", or "nobody".
std::string describe_access(const Reservation& reservation);
/// "Mon,Tue 08:00-18:00 Europe/Oslo".
std::string to_string(const Recurrence& recurrence);
/// Reads "Mon", "monday" or "Mon-Fri" as bits of Recurrence::days.
Result<uint32_t> parse_days(std::string_view text);

/// Reads "08:00" or "24:00".
Result<Duration> parse_time_of_day(std::string_view text);

/// Reads "Mon-Fri 19:00-07:00", "Sat-Sun" or "19:00-07:00". The result has no zone.
Result<Recurrence> parse_hours(std::string_view text);

/// Whether these hours cover the moment at which a clock shows `since_sunday`.
bool covers(const Recurrence& hours, Duration since_sunday);

}  // namespace drover
