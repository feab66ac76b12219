#include <fmt/format.h>
#include <regex.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/base/limits.hpp"
#include "core/base/plain_name.hpp"
#include "core/base/text.hpp"
#include "core/model/policy/reservation.hpp"

namespace drover {
namespace {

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
  // Nested counted repeats multiply the size of the expression, and back references can take
  // exponential time. So there may be at most one brace, and a backslash only before a dot.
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

}  // namespace drover
