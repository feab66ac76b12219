#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/units.hpp"

// Times as people read and write them, in the local time zone.
namespace drover::cli {

/// Nothing for a date that does not exist, such as 30 February.
std::optional<Time> from_local_calendar(std::tm calendar);

std::string format_local(Time time, const char* pattern = "%Y-%m-%d %H:%M:%S");

/// Reads "2027-01-31 18:00[:00]", "2027-01-31", "18:00" (the next one), "90m" from now, or "@"
/// and seconds since 1970.
Result<Time> parse_moment(std::string_view text, Time now);

/// As parse_moment(), but "18:00" is the last one, and "7d" is before now.
Result<Time> parse_past_moment(std::string_view text, Time now);

/// For a date that was given without its month: the first such day and time that is still to come.
std::optional<Time> in_this_month_or_later(std::tm calendar, Time now);

/// For a date that was given without its year: the first such time that is at most a day past.
std::optional<Time> in_this_year_or_later(std::tm calendar, Time now);

/// The calendar's time if that is still to come, else the same time on the next day.
std::optional<Time> today_or_tomorrow(std::tm calendar, Time now);

}  // namespace drover::cli
