#include <catch2/catch.hpp>

#include <tuple>

#include "tests/planner/fixture.hpp"

namespace drover::test {

TEST_CASE("a short job passes a blocked wide one and a long job does not") {
  PlannerFixture fixture({4});
  for (const Demand& job :
       {demand(1, 3, 1h), demand(2, 4, 1h), demand(3, 1, 2h), demand(4, 1, 1h)}) {
    fixture.set_demand(job);
  }
  CHECK(fixture.plan() == Actions{"1@a", "4@a"});
}

TEST_CASE("a long job may use what the blocked one will not need") {
  PlannerFixture fixture({5});
  for (const Demand& job :
       {demand(1, 3, 1h), demand(2, 4, 1h), demand(3, 1, 9h), demand(4, 1, 9h)}) {
    fixture.set_demand(job);
  }
  CHECK(fixture.plan() == Actions{"1@a", "3@a"});
}

TEST_CASE("jobs with no time limit cannot starve a wide one") {
  PlannerFixture fixture(
      {4}, GENERATE("", "[planner]\npolicy = 'conservative'", "[planner]\npolicy = 'adaptive'"));
  for (const Demand& job : {demand(1, 1, kNoTimeLimit), demand(2, 4, kNoTimeLimit)}) {
    fixture.set_demand(job);
  }
  CHECK(fixture.plan() == Actions{"1@a"});
  fixture.now += 3h;
  fixture.set_demand(demand(3, 1, kNoTimeLimit));
  CHECK(fixture.plan().empty());
  fixture.end(1);
  CHECK(fixture.plan() == Actions{"2@a"});
}

TEST_CASE("a job too large for every node holds nobody back") {
  PlannerFixture fixture({4});
  fixture.set_demand(demand(1, 8, 1h));
  fixture.set_demand(demand(2, 4, 9h));
  CHECK(fixture.plan() == Actions{"2@a"});
}

TEST_CASE("a job that can start is found behind a hundred thousand that differ and cannot") {
  PlannerFixture fixture({4});
  fixture.set_demand(demand(1, 3, 1h));
  for (uint64_t job = 2; job < 100'000; ++job) {
    fixture.set_demand(demand(job, 4, Duration(job)));
  }
  fixture.set_demand(demand(100'000, 1, 1min));
  CHECK(fixture.plan() == Actions{"1@a", "100000@a"});
}

TEST_CASE("a long job may not take the licence that the blocked one is promised") {
  PlannerFixture fixture({8}, "[licences]\nsolver = 2");
  for (const auto& [job, licences, limit] :
       {std::tuple(1U, 1U, 1h), {2, 2, 1h}, {3, 1, 2h}, {4, 1, 1h}}) {
    Demand wanted = demand(job, 1, limit);
    wanted.needs.footprint.licences.set("solver", licences);
    fixture.set_demand(wanted);
  }
  CHECK(fixture.plan() == Actions{"1@a", "4@a"});
}

TEST_CASE("a job of unlike parts is promised nodes for all of them") {
  PlannerFixture fixture({4, 4, 1});
  fixture.set_demand(demand(1, 4, 1h));
  fixture.set_demand(demand(2, 2, 3h));
  REQUIRE(fixture.plan() == Actions{"1@a", "2@b"});
  Demand mixed = demand(3, 4, 1h);
  mixed.needs.footprint.parts.push_back({1, {3}});
  for (const Demand& job : {mixed, demand(4, 2, 4h), demand(5, 2, 3h)}) {
    fixture.set_demand(job);
  }
  CHECK(fixture.plan() == Actions{"5@b"});
}

TEST_CASE("each node of a parallel job is free as soon as it is released") {
  PlannerFixture fixture({1, 1});
  fixture.set_demand(demand(1, 1, 1h, 2));
  fixture.set_demand(demand(2, 1, 1h));
  const Decisions decisions = fixture.planner.plan(fixture.now);
  CHECK(actions_of(decisions) == Actions{"1@ab"});
  fixture.planner.release({decisions.starts.at(0).allocation.id, "b"}, fixture.now);
  CHECK(fixture.plan() == Actions{"2@b"});
}

TEST_CASE("placement packs or spreads or takes the smallest node") {
  const auto [placement, wanted] =
      GENERATE(std::pair("pack", Actions{"2@b", "3@b"}), std::pair("spread", Actions{"2@c", "3@a"}),
               std::pair("smallest", Actions{"2@a", "3@a"}));
  PlannerFixture fixture({4, 8, 5}, fmt::format("[planner]\nplacement = '{}'", placement));
  fixture.set_demand(demand(1, 6, 1h));
  REQUIRE(fixture.plan() == Actions{"1@b"});
  fixture.set_demand(demand(2, 1, 1h));
  fixture.set_demand(demand(3, 1, 1h));
  CHECK(fixture.plan() == wanted);
}

TEST_CASE("nearest placement takes the tightest switch and then the tightest rack") {
  PlannerFixture fixture({}, "[planner]\nplacement = 'nearest'\nnearest_by = ['switch', 'rack']");
  const std::string switches = "1213142535";
  for (size_t node = 0; node < switches.size(); ++node) {
    const std::vector<std::string> labels = {
        fmt::format("switch{}", switches[node]),
        switches[node] == '1' || switches[node] == '4' ? "rack1" : "rack2"};
    fixture.planner.update({{.name = std::to_string(node),
                             .capacity = {1},
                             .state = NodeState::up,
                             .facts = {.properties = labels}}},
                           fixture.now);
  }
  const auto [nodes, wanted] = GENERATE(std::pair(2U, "1@16"), std::pair(3U, "1@024"),
                                        std::pair(4U, "1@0245"), std::pair(6U, "1@136789"));
  fixture.set_demand(demand(1, 1, 1h, nodes));
  CHECK(fixture.plan() == Actions{wanted});
}

TEST_CASE("a new policy keeps allocations and ages") {
  PlannerFixture fixture({2}, "[users.ann]\nlimits = { jobs = 1 }");
  fixture.set_demand(demand(1, 1, 1h));
  fixture.set_demand(demand(4, 1, 1h));
  fixture.now += 1min;
  fixture.set_demand(demand(3, 1, 1h));
  CHECK(fixture.plan() == Actions{"1@a"});
  fixture.planner.reconfigure({}, {}, fixture.now);
  CHECK(fixture.plan() == Actions{"4@a"});
  fixture.end(1);
  CHECK(fixture.plan() == Actions{"3@a"});
}

TEST_CASE("a job that waits for one with no limit is passed only by jobs of up to a day") {
  PlannerFixture fixture({4});
  for (const Demand& job :
       {demand(1, 1, kNoTimeLimit), demand(2, 4, 1h), demand(3, 1, 25h), demand(4, 1, 24h)}) {
    fixture.set_demand(job);
  }
  CHECK(fixture.plan() == Actions{"1@a", "4@a"});
}

TEST_CASE("the adaptive policy keeps a few cores for jobs that are short or aged") {
  PlannerFixture fixture({1000}, "planner.policy = 'adaptive'");
  fixture.set_demand(demand(1, 998, 10h));
  REQUIRE(fixture.plan() == Actions{"1@a"});
  fixture.set_demand(demand(2, 1, 10h));
  CHECK(fixture.plan().empty());
  fixture.set_demand(demand(3, 1, 5min));
  CHECK(fixture.plan() == Actions{"3@a"});

  // With no further event, the planner's own timer starts the long job once it is aged.
  const Time submitted = fixture.now;
  Actions actions;
  while (actions.empty() && fixture.wake != kNever) {
    fixture.now = fixture.wake;
    actions = fixture.plan();
  }
  CHECK(actions == Actions{"2@a"});
  CHECK(fixture.now - submitted < 2h);
}

TEST_CASE("the adaptive policy lets a job have the whole of an idle cluster") {
  PlannerFixture fixture({1000}, "planner.policy = 'adaptive'");
  fixture.set_demand(demand(1, 1000, 10h));
  CHECK(fixture.plan() == Actions{"1@a"});
}

}  // namespace drover::test
