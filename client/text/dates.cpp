#include "client/text/dates.hpp"

#include <charconv>
#include <chrono>
#include <string>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

/// Moves the date on by `step` until it exists and is no earlier than `earliest`.
std::optional<Time> first_from(os::CalendarTime shown, Time earliest, std::chrono::months step) {
  constexpr int kMostSteps = 8;  // The next 29 February can be eight years away.
  for (int steps = 0; steps <= kMostSteps; ++steps, shown.date += step) {
    if (const auto time = os::from_local_calendar(shown); time && *time >= earliest) {
      return time;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Time> today_or_tomorrow(const os::CalendarTime& shown, Time now) {
  const std::optional<Time> today = os::from_local_calendar(shown);
  if (!today || *today >= std::chrono::floor<std::chrono::minutes>(now)) {
    return today;
  }
  return os::nearest_moment(std::chrono::local_days(shown.date) + std::chrono::days(1) +
                            shown.time_of_day);
}

std::optional<Time> in_this_month_or_later(const os::CalendarTime& shown, Time now) {
  return first_from(shown, std::chrono::floor<std::chrono::minutes>(now), std::chrono::months(1));
}

std::optional<Time> in_this_year_or_later(const os::CalendarTime& shown, Time now) {
  // Someone who gives a time that has only just passed is late, and does not mean next year.
  return first_from(shown, now - std::chrono::days(1), std::chrono::years(1));
}

Result<Time> parse_moment(std::string_view text, Time now) {
  const std::string written(trim(text));
  const std::chrono::year_month_day today = os::local_calendar(now).date;
  std::optional<Time> moment;
  for (const char* pattern : {"%F %T", "%FT%T", "%F %R", "%FT%R", "%F"}) {
    if (const auto calendar = os::read_calendar(written, pattern, today)) {
      moment = os::from_local_calendar(*calendar);
    }
  }
  for (const char* pattern : {"%T", "%R"}) {
    if (const auto calendar = os::read_calendar(written, pattern, today)) {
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
    double seconds = -1;
    const auto [end, error] = std::from_chars(written.data() + 1, written.data() + written.size(),
                                              seconds, std::chars_format::fixed);
    if (end == written.data() + written.size() && seconds >= 0 &&
        seconds <= Seconds(limits::kLatestTime.time_since_epoch()).count()) {
      moment = Time(std::chrono::round<Duration>(Seconds(seconds)));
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

}  // namespace drover::frontend
