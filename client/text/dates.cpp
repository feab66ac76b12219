#include "client/text/dates.hpp"

#include <array>

#include "core/base/text.hpp"
#include "os/host.hpp"

namespace drover::cli {
namespace {

/// Passes over months that lack the day. The 29th of February can be eight years away.
std::optional<Time> first_from(std::tm calendar, Time earliest, int months_apart) {
  constexpr int kMonthsInYear = 12;
  constexpr int kMostSteps = 8;
  for (int step = 0; step <= kMostSteps; ++step) {
    if (const auto time = from_local_calendar(calendar); time && *time >= earliest) {
      return time;
    }
    calendar.tm_mon += months_apart;
    calendar.tm_year += calendar.tm_mon / kMonthsInYear;
    calendar.tm_mon %= kMonthsInYear;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Time> in_this_month_or_later(std::tm calendar, Time now) {
  return first_from(calendar, std::chrono::floor<std::chrono::minutes>(now), 1);
}

std::optional<Time> in_this_year_or_later(std::tm calendar, Time now) {
  // A time that has only just passed is late, and not a year early.
  return first_from(calendar, now - std::chrono::days(1), 12);
}

std::optional<Time> from_local_calendar(std::tm calendar) {
  const std::tm asked = calendar;
  calendar.tm_isdst = -1;
  const std::time_t seconds = std::mktime(&calendar);
  if (calendar.tm_mday != asked.tm_mday || calendar.tm_mon != asked.tm_mon) {
    return std::nullopt;
  }
  return Time(std::chrono::seconds(seconds));
}

std::string format_local(Time time, const char* pattern) {
  const std::tm calendar = os::local_calendar(time);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &calendar)};
}

std::optional<Time> today_or_tomorrow(std::tm calendar, Time now) {
  const std::optional<Time> today = from_local_calendar(calendar);
  if (!today || *today >= std::chrono::floor<std::chrono::minutes>(now)) {
    return today;
  }
  ++calendar.tm_mday;
  calendar.tm_isdst = -1;
  return Time(std::chrono::seconds(std::mktime(&calendar)));
}

Result<Time> parse_moment(std::string_view text, Time now) {
  const std::string written(trim(text));
  std::tm midnight = os::local_calendar(now);
  midnight.tm_hour = midnight.tm_min = midnight.tm_sec = 0;
  std::optional<Time> moment;
  for (const char* pattern : {"%F %T", "%FT%T", "%F %R", "%FT%R", "%F"}) {
    if (const auto calendar = os::read_calendar(written, pattern, midnight)) {
      moment = from_local_calendar(*calendar);
    }
  }
  for (const char* pattern : {"%T", "%R"}) {
    if (const auto calendar = os::read_calendar(written, pattern, midnight)) {
      moment = today_or_tomorrow(*calendar, now);
    }
  }
  // A delay needs a unit or a plus, since "1800" could as well be six in the evening.
  const bool has_plus = written.starts_with('+');
  if (has_plus || written.find_first_not_of("0123456789.:- T") != std::string::npos) {
    if (const auto delay = parse_duration(written.substr(has_plus ? 1 : 0))) {
      moment = now + *delay;
    }
  }
  if (written.starts_with('@')) {
    if (const auto since_1970 = parse_duration(written.substr(1))) {
      moment = Time(*since_1970);
    }
  }
  if (!moment) {
    return fail(Fault::invalid, "{} is not a time; write it like 18:00, '2027-01-31 18:00' or 90m",
                quote(text));
  }
  return *moment;
}

Result<Time> parse_past_moment(std::string_view text, Time now) {
  if (const auto ago = parse_duration(text);
      ago && text.find_first_not_of("0123456789.:- T") != std::string_view::npos) {
    return now - *ago;
  }
  return parse_moment(text, now - std::chrono::days(1) + std::chrono::minutes(1));
}

}  // namespace drover::cli
