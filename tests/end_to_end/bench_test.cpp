#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("the benchmark suite drains simulated agents and cleans up") {
  const Sandbox box;
  const Fields report =
      parse_object(box.ok("drover-bench suite --jobs 20 --depth 2000 --samples 2 --agents 20 "
                          "--idle 1 --scratch . --json"));
  CHECK_THAT(report.at("figures"), Contains("simulated_jobs_per_second") &&
                                       Contains("restart_seconds") && Contains("Spawn floor"));
  CHECK(box.ok("ls").empty());
}

TEST_CASE("a load test cancels its own jobs and no others") {
  const Cluster cluster;
  cluster.ok("drover submit --hold -- true");
  CHECK_THAT(cluster.ok("drover-bench load --jobs 10 --depth 100 --samples 2 --scratch ."),
             Contains("p99"));
  const std::vector<Fields> live = parse_list(cluster.ok("drover jobs --json"));
  REQUIRE(live.size() == 1);
  CHECK(live[0].at("id") == "1");
}

TEST_CASE("the planner's benchmark times every policy at each size") {
  const std::vector<Fields> rows = parse_list(
      Sandbox().ok("drover-bench planner --depth 1000 --many-nodes 600 --events 100 --json"));
  CHECK(rows.size() == 14);
  CHECK(std::stod(rows.back().at("microseconds_per_event")) > 0);
}

}  // namespace drover::test
