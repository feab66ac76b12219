#include "dialects/common/start_time.hpp"

#include <optional>
#include <string>

#include "client/text/dates.hpp"
#include "core/base/text.hpp"
#include "os/calendar.hpp"

namespace drover::frontend {

Result<Time> parse_start_time(std::string_view text, Time now, PastDate past) {
  const auto [digits, seconds] = cut(text, '.');
  const auto bad = fail(
      Fault::invalid, "{} is not a time; write [[[[CC]YY]MM]DD]hhmm[.SS], as in 1830", quote(text));
  if (digits.size() % 2 != 0 || digits.size() < 4 || digits.size() > 12 ||
      !parse_integer<uint64_t>(digits)) {
    return bad;
  }
  // The parts that are left out are taken from today's date.
  const std::string today = format_local(now, "%Y%m%d%H%M");
  const std::string full = fmt::format("{}{}{}", today.substr(0, today.size() - digits.size()),
                                       digits, seconds.value_or("00"));
  const auto calendar = os::read_calendar(full, "%Y%m%d%H%M%S");
  if (full.size() != today.size() + 2 || !calendar) {
    return bad;
  }
  std::optional<Time> time = os::from_local_calendar(*calendar);
  if (digits.size() == 4) {
    time = today_or_tomorrow(*calendar, now);
  } else if (past == PastDate::moves_on && digits.size() <= 8) {
    time = (digits.size() == 6 ? in_this_month_or_later : in_this_year_or_later)(*calendar, now);
  }
  return time ? Result<Time>(*time) : bad;
}

}  // namespace drover::frontend
