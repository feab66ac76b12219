#include <catch2/catch.hpp>

#include "tests/planner/workbench.hpp"

namespace drover::test {

TEST_CASE("a short job passes a blocked wide one and a long job does not") {
  Workbench bench({4});
  for (const Demand& job :
       {demand(1, 3, 1h), demand(2, 4, 1h), demand(3, 1, 2h), demand(4, 1, 1h)}) {
    bench.want(job);
  }
  CHECK(bench.plan() == News{"1@a", "4@a"});
}

TEST_CASE("a long job may use what the blocked one will not need") {
  Workbench bench({5});
  for (const Demand& job :
       {demand(1, 3, 1h), demand(2, 4, 1h), demand(3, 1, 9h), demand(4, 1, 9h)}) {
    bench.want(job);
  }
  CHECK(bench.plan() == News{"1@a", "3@a"});
}

TEST_CASE("jobs with no time limit cannot starve a wide one") {
  Workbench bench(
      {4}, GENERATE("", "[planner]\npolicy = 'conservative'", "[planner]\npolicy = 'adaptive'"));
  for (const Demand& job : {demand(1, 1, kNoTimeLimit), demand(2, 4, kNoTimeLimit)}) {
    bench.want(job);
  }
  CHECK(bench.plan() == News{"1@a"});
  bench.now += 3h;
  bench.want(demand(3, 1, kNoTimeLimit));
  CHECK(bench.plan().empty());
  bench.end(1);
  CHECK(bench.plan() == News{"2@a"});
}

TEST_CASE("a job too large for every node holds nobody back") {
  Workbench bench({4});
  bench.want(demand(1, 8, 1h));
  bench.want(demand(2, 4, 9h));
  CHECK(bench.plan() == News{"2@a"});
}

TEST_CASE("a job that can start is found behind a hundred thousand that differ and cannot") {
  Workbench bench({4});
  bench.want(demand(1, 3, 1h));
  for (uint64_t job = 2; job < 100'000; ++job) {
    bench.want(demand(job, 4, Duration(job)));
  }
  bench.want(demand(100'000, 1, 1min));
  CHECK(bench.plan() == News{"1@a", "100000@a"});
}

TEST_CASE("a long job may not take the licence that the blocked one is promised") {
  Workbench bench({8}, "[licences]\nsolver = 2");
  for (const auto& [job, licences, limit] :
       {std::tuple(1U, 1U, 1h), {2, 2, 1h}, {3, 1, 2h}, {4, 1, 1h}}) {
    Demand wanted = demand(job, 1, limit);
    wanted.needs.footprint.licences.set("solver", licences);
    bench.want(wanted);
  }
  CHECK(bench.plan() == News{"1@a", "4@a"});
}

TEST_CASE("a job of unlike parts is promised nodes for all of them") {
  Workbench bench({4, 4, 1});
  bench.want(demand(1, 4, 1h));
  bench.want(demand(2, 2, 3h));
  REQUIRE(bench.plan() == News{"1@a", "2@b"});
  Demand mixed = demand(3, 4, 1h);
  mixed.needs.footprint.parts.push_back({1, {3}});
  for (const Demand& job : {mixed, demand(4, 2, 4h), demand(5, 2, 3h)}) {
    bench.want(job);
  }
  CHECK(bench.plan() == News{"5@b"});
}

TEST_CASE("each node of a parallel job is free as soon as it is released") {
  Workbench bench({1, 1});
  bench.want(demand(1, 1, 1h, 2));
  bench.want(demand(2, 1, 1h));
  const Decisions decisions = bench.planner.plan(bench.now);
  CHECK(news_of(decisions) == News{"1@ab"});
  bench.planner.release({decisions.starts.at(0).allocation.id, "b"}, bench.now);
  CHECK(bench.plan() == News{"2@b"});
}

TEST_CASE("placement packs or spreads or takes the smallest node") {
  const auto [placement, wanted] =
      GENERATE(std::pair("pack", News{"2@b", "3@b"}), std::pair("spread", News{"2@c", "3@a"}),
               std::pair("smallest", News{"2@a", "3@a"}));
  Workbench bench({4, 8, 5}, fmt::format("[planner]\nplacement = '{}'", placement));
  bench.want(demand(1, 6, 1h));
  REQUIRE(bench.plan() == News{"1@b"});
  bench.want(demand(2, 1, 1h));
  bench.want(demand(3, 1, 1h));
  CHECK(bench.plan() == wanted);
}

TEST_CASE("nearest placement takes the tightest switch and then the tightest rack") {
  Workbench bench({}, "[planner]\nplacement = 'nearest'\nnearest_by = ['switch', 'rack']");
  const std::string switches = "1213142535";
  for (size_t node = 0; node < switches.size(); ++node) {
    const std::vector<std::string> labels = {
        fmt::format("switch{}", switches[node]),
        switches[node] == '1' || switches[node] == '4' ? "rack1" : "rack2"};
    bench.planner.update({{.name = std::to_string(node),
                           .capacity = {1},
                           .state = NodeState::up,
                           .facts = {.properties = labels}}},
                         bench.now);
  }
  const auto [nodes, wanted] = GENERATE(std::pair(2U, "1@16"), std::pair(3U, "1@024"),
                                        std::pair(4U, "1@0245"), std::pair(6U, "1@136789"));
  bench.want(demand(1, 1, 1h, nodes));
  CHECK(bench.plan() == News{wanted});
}

TEST_CASE("a new policy keeps allocations and ages") {
  Workbench bench({2}, "[users.ann]\nlimits = { jobs = 1 }");
  bench.want(demand(1, 1, 1h));
  bench.want(demand(4, 1, 1h));
  bench.now += 1min;
  bench.want(demand(3, 1, 1h));
  CHECK(bench.plan() == News{"1@a"});
  bench.planner.reconfigure({}, {}, bench.now);
  CHECK(bench.plan() == News{"4@a"});
  bench.end(1);
  CHECK(bench.plan() == News{"3@a"});
}

TEST_CASE("a job that waits for one with no limit is passed only by jobs of up to a day") {
  Workbench bench({4});
  for (const Demand& job :
       {demand(1, 1, kNoTimeLimit), demand(2, 4, 1h), demand(3, 1, 25h), demand(4, 1, 24h)}) {
    bench.want(job);
  }
  CHECK(bench.plan() == News{"1@a", "4@a"});
}

}  // namespace drover::test
