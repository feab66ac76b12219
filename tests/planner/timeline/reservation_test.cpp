#include <catch2/catch.hpp>

#include "planner/timeline/reservation_windows.hpp"
#include "tests/planner/fixture.hpp"

namespace drover::test {
namespace {

Time utc(const std::string& text) { return parse_local_time(text, "UTC").value(); }

std::vector<Window> first_windows(const std::string& section, const std::string& from,
                                  size_t count) {
  std::vector<Window> windows =
      windows_of(policy_of("[reservations.r]\n" + section).reservations.at(0), utc(from));
  windows.resize(count);
  return windows;
}

}  // namespace

TEST_CASE("a standing reservation keeps to local hours across daylight saving") {
  CHECK(first_windows("days = ['mon-FRI']\nfrom = '08:00'\nto = '18:00'\ntime_zone = 'Europe/Oslo'",
                      "2027-03-26 12:00", 2) ==
        std::vector<Window>{{utc("2027-03-26 07:00"), utc("2027-03-26 17:00")},
                            {utc("2027-03-29 06:00"), utc("2027-03-29 16:00")}});
  const std::string night = "from = '22:00'\nto = '02:30'\ntime_zone = 'Europe/Oslo'";
  CHECK(first_windows(night, "2027-03-27 12:00", 1).at(0) ==
        Window{utc("2027-03-27 21:00"), utc("2027-03-28 01:00")});
  CHECK(first_windows(night, "2027-10-30 12:00", 1).at(0) ==
        Window{utc("2027-10-30 20:00"), utc("2027-10-31 01:30")});
}

TEST_CASE("days that follow each other make one window") {
  CHECK(first_windows("days = ['Sat', 'Sunday']\ntime_zone = 'Australia/Sydney'", "2027-04-01", 1)
            .at(0) == Window{utc("2027-04-02 13:00"), utc("2027-04-04 14:00")});
}

TEST_CASE("a job waits out a standing reservation that it would run into") {
  PlannerFixture fixture(
      {2}, "[reservations.day]\nfrom = '08:00'\nto = '18:00'\ntime_zone = 'UTC'\nmax_time = '10m'");
  fixture.now = utc("2027-01-04 07:55");
  for (const Demand& job : {demand(1, 2, 15h), demand(2, 2, 14h), demand(3, 1, 10min)}) {
    fixture.set_demand(job);
  }
  CHECK(fixture.plan() == Actions{"3@a"});
  fixture.end(3);
  fixture.now = fixture.wake;
  CHECK(fixture.plan().empty());
  fixture.now = fixture.wake;
  CHECK(fixture.now == utc("2027-01-04 18:00"));
  CHECK(fixture.plan() == Actions{"2@a"});
}

TEST_CASE("a job that asks for a reservation runs only within it") {
  PlannerFixture fixture({1, 1});
  fixture.planner.reconfigure({},
                              {{.name = "course",
                                .nodes = {"b"},
                                .start = fixture.now + 1h,
                                .end = fixture.now + 3h,
                                .people = {"ann"}}},
                              fixture.now);
  Demand job = demand(1, 1, 2h);
  job.needs.reservation = "course";
  fixture.set_demand(job);
  CHECK(fixture.plan().empty());
  fixture.now = fixture.wake;
  CHECK(fixture.plan() == Actions{"1@b"});
}

TEST_CASE("a job with no limit starts until a day before a reservation, and then makes way") {
  PlannerFixture fixture({3});
  const Time start = fixture.now + std::chrono::days(58);
  fixture.set_demand(demand(1, 1, kNoTimeLimit));
  CHECK(fixture.plan() == Actions{"1@a"});
  fixture.planner.reconfigure({}, {{.name = "upgrade", .start = start, .end = start + 4h}},
                              fixture.now);

  Demand once = demand(2, 1, kNoTimeLimit);
  once.needs.is_rerunnable = false;
  fixture.set_demand(once);
  fixture.set_demand(demand(3, 1, kNoTimeLimit));
  CHECK(fixture.plan() == Actions{"3@a"});

  fixture.now = start - 23h;
  fixture.set_demand(demand(4, 1, kNoTimeLimit));
  CHECK(fixture.plan().empty());

  // Job 1 is left alone, because it started before the reservation was made.
  fixture.now = fixture.wake;
  CHECK(fixture.now == start);
  CHECK(fixture.plan() == Actions{"3:checkpoint"});
}

}  // namespace drover::test
