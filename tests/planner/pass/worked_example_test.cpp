// The worked example in docs/contributing/planner.md. Change the two together.

#include <catch2/catch.hpp>

#include <vector>

#include "planner/explain/ranking.hpp"
#include "planner/pass/planner_state.hpp"
#include "tests/planner/fixture.hpp"

namespace drover::test {

TEST_CASE("the worked example of one planner pass holds") {
  PlannerFixture fixture({8, 8}, "[priority]\nfairshare = 0");
  const Time nine = fixture.now;
  for (const Demand& job : {demand(1, 4, 3h), demand(2, 4, 4h, 2), demand(3, 4, 2h)}) {
    fixture.set_demand(job);
  }
  REQUIRE(fixture.plan() == Actions{"1@a", "2@ab", "3@b"});

  for (const Demand& job :
       {demand(4, 4, 4h), demand(5, 7, 2h), demand(6, 2, 2h), demand(7, 3, 1h), demand(8, 1, 8h)}) {
    fixture.now += 10min;
    fixture.set_demand(job);
    REQUIRE(fixture.plan().empty());
  }

  fixture.now = nine + 1h;
  fixture.end(2);
  std::vector<double> points;
  for (const auto& job : find_ranking(fixture.planner, fixture.now).jobs) {
    points.push_back(job.priority.at(0).points);
  }
  CHECK(points == std::vector<double>{50, 40, 30, 20, 10});
  CHECK(fixture.plan() == Actions{"4@a", "7@b", "8@b"});

  const PlannerState& state = fixture.planner.state();
  REQUIRE(state.promises.size() == 1);
  const Promise& promise = state.promises.front();
  CHECK(promise.holder.job == JobNumber{5});
  CHECK(promise.slot.start == nine + 2h);
  REQUIRE(promise.slot.placements.size() == 1);
  CHECK(state.cluster.nodes().at(promise.slot.placements.front().node).name == "b");
  CHECK(fixture.wake == kNever);

  fixture.now = nine + 2h;
  fixture.end(3);
  fixture.end(7);
  CHECK(fixture.plan() == Actions{"5@b"});

  fixture.now = nine + 3h;
  fixture.end(1);
  CHECK(fixture.plan() == Actions{"6@a"});
}

}  // namespace drover::test
