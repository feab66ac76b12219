#pragma once

#include <optional>
#include <string_view>

#include "core/base/units.hpp"
#include "os/calendar.hpp"

// Times as people read and write them, in the local time zone.
namespace drover::frontend {

using os::format_local;

/// Reads a moment in one of these forms: "2027-01-31 18:00[:00]", "2027-01-31", "18:00" for the
/// next such time, "90m" for that long after `now`, or "@" and the seconds since 1970.
Result<Time> parse_moment(std::string_view text, Time now);

/// Like parse_moment(), but it looks back: "18:00" is the last such time, and "7d" is a week ago.
Result<Time> parse_past_moment(std::string_view text, Time now);

// The next three complete a time that a user has given only in part. The caller has filled in the
// missing parts from today's date.

/// For a time without a date: today if that time is still to come, and otherwise tomorrow.
std::optional<Time> today_or_tomorrow(const os::CalendarTime& shown, Time now);

/// For a date without its month: the first such day and time that is still to come.
std::optional<Time> in_this_month_or_later(const os::CalendarTime& shown, Time now);

/// For a date without its year: the first such time that is at most a day in the past.
std::optional<Time> in_this_year_or_later(const os::CalendarTime& shown, Time now);

}  // namespace drover::frontend
