#include "core/reservation.hpp"

#include <fmt/format.h>
#include <regex.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/cluster.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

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

Result<> check_names(const std::vector<std::string>& names) {
  if (names.size() > limits::kReservationNames) {
    return fail(Fault::over_limit,
                "a reservation's list may have {} names; use a property or a group",
                limits::kReservationNames);
  }
  for (const std::string& name : names) {
    if (name.empty() || name == "@" || name.size() > limits::kName.count ||
        printable(name) != name) {
      return fail(Fault::invalid, "{} is not a name", quote(name));
    }
  }
  return {};
}

}  // namespace

Result<bool> matches(const std::string& pattern, const std::string& name) {
  regex_t compiled{};
  // Counted repeats multiply, and back references take exponential time.
  if (pattern.size() > limits::kPath.count || std::ranges::count(pattern, '{') > 1 ||
      replace_all(pattern, "\\.", "").find('\\') != std::string::npos ||
      ::regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
    return fail(Fault::invalid, "{} is not a usable pattern; write it like ^node0[1-4]$",
                quote(pattern));
  }
  const std::unique_ptr<regex_t, void (*)(regex_t*)> owned(&compiled, ::regfree);
  return ::regexec(&compiled, name.c_str(), 0, nullptr, 0) == 0;
}

Result<> validate(const Reservation& reservation) {
  DROVER_CHECK(matches(reservation.pattern, ""));
  DROVER_CHECK(validate_plain_name(reservation.name));
  for (const auto* names : {&reservation.nodes, &reservation.people, &reservation.accounts,
                            &reservation.queues, &reservation.qos}) {
    DROVER_CHECK(check_names(*names));
  }
  if (reservation.start < Time{} || reservation.start > limits::kLatestTime ||
      (reservation.end != kNever && reservation.end > limits::kLatestTime)) {
    return fail(Fault::invalid, "a reservation must lie between the years 1970 and 2188");
  }
  if (reservation.end <= reservation.start) {
    return fail(Fault::invalid, "the reservation must end after it starts");
  }
  if (reservation.max_time &&
      (*reservation.max_time <= Duration(0) || *reservation.max_time > limits::kDuration)) {
    return fail(Fault::invalid, "a reservation's time limit must be between 1s and {}",
                format_duration(limits::kDuration));
  }
  if (reservation.note.size() > limits::kNote.count) {
    return fail(Fault::over_limit, "a note may take at most {} bytes", limits::kNote.count);
  }
  return {};
}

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

}  // namespace drover
