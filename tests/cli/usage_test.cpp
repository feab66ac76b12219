#include "cli/usage.hpp"

#include <catch2/catch.hpp>

#include "cli/dates.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;
using namespace cli;

Time at(const char* text) { return parse_moment(text, {}).value(); }

JobView ran(Time start, Duration length, uint32_t cores) {
  return {.definition = {.owner = "ann", .spec = {.time_limit = 4 * length}},
          .status = {.state = State::succeeded,
                     .allocation = Allocation{.shares = {{.resources = {cores, mebibytes(100)}}},
                                              .time_limit = 4 * length},
                     .started = start,
                     .ended = start + length,
                     .outcome = {.usage = Usage{length, mebibytes(10)}}}};
}

}  // namespace

TEST_CASE("a job's hours are split among the periods that it ran in") {
  UsageSheet sheet({.period = Period::month}, at("2027-03-01"));
  sheet.add(ran(at("2027-01-31 22:00"), 5h, 2), at("2027-01-31 21:00"));
  const std::vector<UsageRow> rows = sheet.rows();
  REQUIRE(rows.size() == 2);
  CHECK(rows[0].names[0].second == "2027-01");
  CHECK(rows[0].tally.core_hours == 4);
  CHECK(rows[0].tally.mean_wait() == 1h);
  CHECK(rows[0].tally.ended == 0);
  CHECK(rows[1].tally.core_hours == 6);
  CHECK(rows[1].tally.cpu.value() == 0.5);
  CHECK(rows[1].tally.memory.value() == 0.1);
  CHECK(rows[1].tally.time.value() == 0.25);
}

TEST_CASE("earlier attempts count as use and not as waiting, within the report's bounds") {
  JobView job = ran(at("2027-01-13 12:00"), 2h, 1);
  job.status.earlier_run_time = 3h;
  UsageSheet sheet(
      {.period = Period::week, .since = at("2027-01-13 10:00"), .until = at("2027-01-13 13:00")},
      at("2027-03-01"));
  sheet.add(job, at("2027-01-13 08:00"));
  const UsageRow row = sheet.rows().at(0);
  CHECK(row.names[0].second == "2027-01-11");
  CHECK(row.tally.core_hours == 3);
  CHECK(row.tally.max_wait == 1h);
}

}  // namespace drover::test
