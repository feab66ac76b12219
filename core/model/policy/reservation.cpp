#include "core/model/policy/reservation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"

namespace drover {
namespace {

constexpr std::array<std::string_view, 7> kDays = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                   "Thursday", "Friday", "Saturday"};
constexpr size_t kShortDay = 3;

Result<size_t> parse_day(std::string_view text) {
  const std::string name = lowercase(trim(text));
  const auto* found = std::ranges::find_if(kDays, [&](std::string_view day) {
    return name.size() >= kShortDay && lowercase(day).starts_with(name);
  });
  if (found == kDays.end()) {
    return fail(Fault::invalid, "{} is not a day; write it like Mon, or Mon-Fri", quote(text));
  }
  return static_cast<size_t>(found - kDays.begin());
}

}  // namespace

std::string describe_access(const Reservation& reservation) {
  std::vector<std::string> parts = reservation.people;
  for (const auto& [kind, names] : {std::pair("account ", &reservation.accounts),
                                    {"queue ", &reservation.queues},
                                    {"QOS ", &reservation.qos}}) {
    for (const std::string& name : *names) {
      parts.push_back(kind + name);
    }
  }
  if (reservation.max_time) {
    parts.push_back("jobs of up to " + format_duration(*reservation.max_time));
  }
  return parts.empty() ? "nobody" : join(parts, ", ");
}

std::string to_string(const Recurrence& recurrence) {
  std::vector<std::string> days;
  for (size_t i = 1; i <= kDays.size(); ++i) {
    if (const size_t day = i % kDays.size(); ((recurrence.days >> day) & 1U) != 0) {
      days.emplace_back(kDays.at(day).substr(0, kShortDay));
    }
  }
  return fmt::format("{} {:.5}-{:.5} {}", days.size() == kDays.size() ? "daily" : join(days, ","),
                     format_clock(recurrence.from), format_clock(recurrence.to), recurrence.zone);
}

Result<uint32_t> parse_days(std::string_view text) {
  const auto [first_name, last_name] = cut(text, '-');
  DROVER_TRY(size_t day, parse_day(first_name));
  DROVER_TRY(const size_t last, parse_day(last_name.value_or(first_name)));
  uint32_t days = 1U << last;
  for (; day != last; day = (day + 1) % kDays.size()) {
    days |= 1U << day;
  }
  return days;
}

Result<Duration> parse_time_of_day(std::string_view text) {
  using namespace std::chrono_literals;
  const auto [hours_text, minutes_text] = cut(trim(text), ':');
  const auto hours = parse_integer<uint8_t>(hours_text);
  const auto minutes = parse_integer<uint8_t>(minutes_text.value_or(""));
  if (hours && minutes && *minutes * 1min < 1h && *hours * 1h + *minutes * 1min <= 24h) {
    return *hours * 1h + *minutes * 1min;
  }
  return fail(Fault::invalid, R"({} is not a time of day; write it like "08:00" or "18:30")",
              quote(text));
}

Result<Recurrence> parse_hours(std::string_view text) {
  Recurrence hours{.to = std::chrono::days(1)};
  const std::vector<std::string_view> words = words_of(text);
  const bool has_times = !words.empty() && starts_with_digit(words.back());
  const auto [from, to] = cut(has_times ? words.back() : "0:00-24:00", '-');
  if (words.empty() || words.size() > (has_times ? 2 : 1) || !to) {
    return fail(Fault::invalid,
                R"({} names no hours; write it like "Mon-Fri 19:00-07:00" or "Sat-Sun")",
                quote(text));
  }
  if (words.size() == 2 || !has_times) {
    DROVER_TRY(hours.days, parse_days(words.front()));
  }
  DROVER_TRY(hours.from, parse_time_of_day(from));
  DROVER_TRY(hours.to, parse_time_of_day(*to));
  return hours;
}

bool covers(const Recurrence& hours, Duration since_sunday) {
  using std::chrono::days;
  const auto today = static_cast<size_t>(std::chrono::floor<days>(since_sunday).count());
  const Duration shown = since_sunday % days(1);
  const auto starts_on = [&](size_t day) {
    return ((hours.days >> (day % kDays.size())) & 1U) != 0;
  };
  if (hours.from < hours.to) {
    return starts_on(today) && hours.from <= shown && shown < hours.to;
  }
  return (starts_on(today) && hours.from <= shown) ||
         (starts_on(today + kDays.size() - 1) && shown < hours.to);
}

}  // namespace drover
