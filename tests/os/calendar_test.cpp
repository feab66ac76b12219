#include "os/calendar.hpp"

#include <catch2/catch.hpp>

#include <chrono>

#include "tests/support/time_zone.hpp"

namespace drover::test {

using namespace std::chrono_literals;

TEST_CASE("the local calendar honours TZ in both directions") {
  const InCentralEurope zone;
  CHECK(local_moment("1970-01-01 01:00") == Time{});
  CHECK(local_moment("2027-07-01 12:00") - local_moment("2027-01-01 12:00") ==
        std::chrono::days(181) - 1h);
  CHECK(os::format_local(Time{}) == "1970-01-01 01:00:00");
  CHECK(os::local_calendar(Time{}).time_of_day == 1h);
}

TEST_CASE("a date that does not exist is no moment") {
  const auto exists = [](const char* date) {
    return os::from_local_calendar(os::read_calendar(date, "%F").value()).has_value();
  };
  CHECK(exists("2028-02-29"));
  CHECK_FALSE(exists("2027-02-29"));
  CHECK_FALSE(exists("2027-04-31"));
  CHECK_FALSE(os::read_calendar("2027-04-30 and more", "%F"));
}

TEST_CASE("days and weeks and months run from local midnight across a change of the clocks") {
  const InCentralEurope zone;
  const auto around = [](const char* moment, os::Period period) {
    const Window window = os::period_around(local_moment(moment), period);
    return os::format_local(window.start, "%F %R to ") + os::format_local(window.end, "%F %R");
  };
  CHECK(around("2027-03-28 12:00", os::Period::day) == "2027-03-28 00:00 to 2027-03-29 00:00");
  CHECK(around("2027-03-28 23:59", os::Period::week) == "2027-03-22 00:00 to 2027-03-29 00:00");
  CHECK(around("2027-03-29 00:00", os::Period::week) == "2027-03-29 00:00 to 2027-04-05 00:00");
  CHECK(around("2027-12-31 12:00", os::Period::month) == "2027-12-01 00:00 to 2028-01-01 00:00");
  const Window short_day = os::period_around(local_moment("2027-03-28 12:00"), os::Period::day);
  CHECK(short_day.end - short_day.start == 23h);
}

}  // namespace drover::test
