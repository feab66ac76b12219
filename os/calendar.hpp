#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>
#include <string>

#include "core/base/units.hpp"
#include "core/model/policy/reservation.hpp"

// Conversions between moments and the local calendar. Only the offset from UTC comes from the C
// library, which honours TZ and reads one small file, whereas loading a whole time zone database
// would slow the start of every command. All arithmetic on dates uses the types of <chrono>.
namespace drover::os {

/// A date and a time as a local clock shows them. The date need not exist, so that a caller can
/// step from 31 January through 31 February to 31 March.
struct CalendarTime {
  std::chrono::year_month_day date{};
  std::chrono::seconds time_of_day{};
};

CalendarTime local_calendar(Time time);

/// The moment at which local clocks show this time. Returns nothing if the date does not exist.
std::optional<Time> from_local_calendar(const CalendarTime& shown);

/// Like from_local_calendar(), but it never fails: a time that the clocks skip becomes a nearby
/// one.
Time nearest_moment(std::chrono::local_seconds shown);

/// `pattern` is one of strftime's.
std::string format_local(Time time, const char* pattern = "%Y-%m-%d %H:%M:%S");

/// Reads the whole of `text` by a pattern of strptime's. What the pattern leaves out is taken from
/// the start of `default_date`.
std::optional<CalendarTime> read_calendar(
    const std::string& text, const char* pattern,
    std::chrono::year_month_day default_date = std::chrono::sys_days());

enum class Period : uint8_t { day, week, month };

/// The local day, week or month that contains `moment`. Weeks start on Monday.
Window period_around(Time moment, Period period);

/// The part of read_calendar() that each system supplies.
std::optional<std::tm> parse_tm(const std::string& text, const char* pattern, std::tm base);

}  // namespace drover::os
