#include "agent/desktop/idle_policy.hpp"

#include <catch2/catch.hpp>

#include <random>

namespace drover::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

/// Looks once a second, from Monday noon on.
struct Desktop {
  explicit Desktop(const DesktopRules& rules) : policy(rules, now) {}

  OwnerPresence pass(Duration time, double busy_cores = 0) {
    for (const Uptime end = now + time; now < end;) {
      cpu += std::chrono::round<Duration>(1000ms * busy_cores);
      look(false);
    }
    return presence;
  }

  OwnerPresence look(bool has_had_input) {
    now += 1s;
    return presence = policy.decide({now, has_had_input, cpu, (days(1) + 12h + now) % days(7)});
  }

  Uptime now{};
  Duration cpu{};
  IdlePolicy policy;
  OwnerPresence presence = OwnerPresence::present;
};

}  // namespace

TEST_CASE("a desktop is offered once it has been idle and is taken back by a key or by load") {
  Desktop desktop({});
  CHECK(desktop.pass(14min) == OwnerPresence::nearby);
  CHECK(desktop.pass(1min) == OwnerPresence::away);
  CHECK(desktop.look(true) == OwnerPresence::present);
  CHECK(desktop.pass(119s) == OwnerPresence::present);
  CHECK(desktop.pass(1s) == OwnerPresence::nearby);
  CHECK(desktop.pass(1h, 0.4) == OwnerPresence::away);
  CHECK(desktop.pass(10s, 1) == OwnerPresence::present);
  CHECK(desktop.pass(9min, 1) == OwnerPresence::present);
  CHECK(desktop.pass(1min, 1) == OwnerPresence::staying);
}

TEST_CASE("open hours offer a desktop in spite of load but not of its owner") {
  Desktop desktop(
      {.idle_time = std::nullopt, .open_hours = {parse_hours("mon-FRI 19:00-07:00").value()}});
  CHECK(desktop.pass(7h - 1s) == OwnerPresence::staying);
  CHECK(desktop.pass(1s, 4) == OwnerPresence::away);
  CHECK(desktop.look(true) == OwnerPresence::present);
  CHECK(desktop.pass(11h, 4) == OwnerPresence::away);
  CHECK(desktop.pass(1h) == OwnerPresence::present);
}

TEST_CASE("hours run past midnight from the days on which they start") {
  const Recurrence nights = parse_hours("Sat 22:00-02:00").value();
  CHECK(covers(nights, days(6) + 22h));
  CHECK(covers(nights, 119min));
  CHECK_FALSE(covers(nights, 2h));
  CHECK_FALSE(covers(nights, days(6) + 1h));
  CHECK(covers(parse_hours("Sat-Sun").value(), 23h));
  CHECK(covers(parse_hours("08:00-09:00").value(), days(3) + 8h));
  for (const char* bad : {"", "Mon 8", "Mon Tue", "Mon 08:00-25:00", "Mon Tue 08:00-09:00"}) {
    CHECK_FALSE(parse_hours(bad));
  }
}

TEST_CASE("whatever the rules no job runs on after an input") {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed)
  const auto some_time = [&] { return std::chrono::seconds(1 + (random() % 20)); };
  for (int round = 0; round < 200; ++round) {
    Desktop desktop({.idle_time = some_time(),
                     .open_hours = {parse_hours(round % 2 == 0 ? "Mon" : "Sun").value()},
                     .resume_after = some_time(),
                     .vacate_after = some_time()});
    for (int visit = 0; visit < 10; ++visit) {
      desktop.pass(some_time());
      REQUIRE(suspends_jobs(desktop.look(true)));
    }
    REQUIRE(desktop.pass(20s) == OwnerPresence::away);
  }
}

}  // namespace drover::test
