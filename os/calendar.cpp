#include "os/calendar.hpp"

#include <algorithm>
#include <ctime>

#include "os/host.hpp"

namespace drover::os {

Window period_around(Time moment, Period period) {
  constexpr int kWeekDays = 7;
  std::tm first = local_calendar(moment);
  first.tm_hour = first.tm_min = first.tm_sec = 0;
  first.tm_isdst = -1;
  first.tm_mday -= period == Period::week ? (first.tm_wday + kWeekDays - 1) % kWeekDays : 0;
  first.tm_mday = period == Period::month ? 1 : first.tm_mday;
  std::tm next = first;
  (period == Period::month ? next.tm_mon : next.tm_mday) += period == Period::week ? kWeekDays : 1;
  // Where the clocks go back at midnight, the next day's first hour could come before `moment`.
  return {std::min(moment, Time(std::chrono::seconds(std::mktime(&first)))),
          std::max(moment + Duration(1), Time(std::chrono::seconds(std::mktime(&next))))};
}

}  // namespace drover::os
