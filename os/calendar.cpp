#include "os/calendar.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/assert.hpp"

namespace drover::os {
namespace {

namespace chrono = std::chrono;

constexpr int kFirstYearOfTm = 1900;

std::tm local_tm(Time time) {
  const std::time_t seconds = whole_seconds(time.time_since_epoch());
  std::tm fields{};
  ::localtime_r(&seconds, &fields);
  return fields;
}

CalendarTime from_tm(const std::tm& fields) {
  return {chrono::year(fields.tm_year + kFirstYearOfTm) / (fields.tm_mon + 1) / fields.tm_mday,
          chrono::hours(fields.tm_hour) + chrono::minutes(fields.tm_min) +
              chrono::seconds(fields.tm_sec)};
}

std::tm to_tm(const CalendarTime& shown) {
  const chrono::hh_mm_ss clock(shown.time_of_day);
  std::tm fields{};
  fields.tm_year = static_cast<int>(shown.date.year()) - kFirstYearOfTm;
  fields.tm_mon = static_cast<int>(static_cast<unsigned>(shown.date.month())) - 1;
  fields.tm_mday = static_cast<int>(static_cast<unsigned>(shown.date.day()));
  fields.tm_hour = static_cast<int>(clock.hours().count());
  fields.tm_min = static_cast<int>(clock.minutes().count());
  fields.tm_sec = static_cast<int>(clock.seconds().count());
  fields.tm_isdst = -1;  // The C library works out whether summer time applies.
  return fields;
}

/// The first day of the period that contains `date`, and the first day of the next period.
std::pair<chrono::local_days, chrono::local_days> days_around(chrono::year_month_day date,
                                                              Period period) {
  const chrono::local_days day(date);
  switch (period) {
    case Period::day:
      return {day, day + chrono::days(1)};
    case Period::week: {
      const chrono::local_days monday = day - (chrono::weekday(day) - chrono::Monday);
      return {monday, monday + chrono::weeks(1)};
    }
    case Period::month: {
      const chrono::year_month_day first = date.year() / date.month() / 1;
      return {chrono::local_days(first), chrono::local_days(first + chrono::months(1))};
    }
  }
  DROVER_UNREACHABLE();
}

}  // namespace

CalendarTime local_calendar(Time time) { return from_tm(local_tm(time)); }

std::optional<Time> from_local_calendar(const CalendarTime& shown) {
  const Time time = nearest_moment(chrono::local_days(shown.date) + shown.time_of_day);
  return local_calendar(time).date == shown.date ? std::optional(time) : std::nullopt;
}

Time nearest_moment(chrono::local_seconds shown) {
  const auto day = chrono::floor<chrono::days>(shown);
  std::tm fields = to_tm({chrono::year_month_day(day), shown - day});
  return Time(chrono::seconds(std::mktime(&fields)));
}

std::string format_local(Time time, const char* pattern) {
  const std::tm fields = local_tm(time);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &fields)};
}

std::optional<CalendarTime> read_calendar(const std::string& text, const char* pattern,
                                          chrono::year_month_day default_date) {
  const std::optional<std::tm> fields = parse_tm(text, pattern, to_tm({default_date}));
  return fields ? std::optional(from_tm(*fields)) : std::nullopt;
}

Window period_around(Time moment, Period period) {
  const auto [first, next] = days_around(local_calendar(moment).date, period);
  // Where the clocks go back at midnight, the next day's first hour could come before `moment`.
  return {std::min(moment, nearest_moment(first)),
          std::max(moment + Duration(1), nearest_moment(next))};
}

}  // namespace drover::os
