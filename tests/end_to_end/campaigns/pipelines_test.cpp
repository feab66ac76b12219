#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("steps wait for each other by name, in any order of lines") {
  const Cluster cluster;
  cluster.write("p.jsonl", R"(
{"step":"merge","command":["sh","-c","cat part* > all"],"after_ok":"part"}
{"step":"part","each":[{"n":1},{"n":2}],"command":["cat","seed"],"output":"part{n}","after_ok":"seed"}
{"step":"part","command":["cat","seed"],"output":"part3","after_ok":"seed"}
{"step":"seed","command":["echo","x"],"output":"seed"}
{"step":"alarm","command":["touch","alarm"],"after_not_ok":"merge"}
)");
  cluster.ok("drover submit --campaign c --from p.jsonl && drover wait --campaign c");
  CHECK(cluster.read("all") == "x\nx\nx\n");
  CHECK_FALSE(cluster.exists("alarm"));
}

TEST_CASE("a pipeline with a cycle or an unknown step is refused whole") {
  const Cluster cluster;
  cluster.write("p.jsonl", R"(
{"step":"fine","command":["true"]}
{"step":"hen","command":["true"],"after_ok":"egg"}
{"step":"egg","command":["true"],"after_any":"hen"}
)");
  CHECK_THAT(cluster.refused("drover submit --from p.jsonl"),
             Contains("hen") && Contains("egg") && !Contains("fine"));
  CHECK_THAT(cluster.refused("head -3 p.jsonl | drover submit --from -"), Contains("egg"));
  CHECK(cluster.ok("drover jobs --all --ids").empty());
}

TEST_CASE("cancelling a campaign starts none of its steps, and spares other jobs") {
  const Cluster cluster;
  cluster.ok(R"(drover submit --hold -- true
    { echo '{"step":"work","command":["await","never"]}'
      for n in $(seq 200); do echo '{"command":["touch","ran"],"after_any":"work"}'; done
    } | drover submit --campaign c --from -)");
  REQUIRE(cluster.reaches("2", "running"));
  cluster.ok("drover cancel --campaign c; ! drover wait --campaign c");
  CHECK(cluster.ok("drover jobs --campaign c --state cancelled --ids | wc -l") == "201");
  CHECK_FALSE(cluster.exists("ran"));
  CHECK(cluster.state("1") == "held");
  CHECK(cluster.ok("drover report --campaign c --json | jq '.[0].jobs'") == "201");
}

TEST_CASE("a campaign sends one message when its last job has ended") {
  const Cluster cluster;
  cluster.ok(
      "for n in 1 2 3; do drover submit --hold --campaign june --mail end -- true; done; "
      "drover down && drover up && drover release --campaign june");
  REQUIRE(cluster.comes_to_hold("../mailbox", "3 succeeded"));
  CHECK(cluster.ok("grep Subject ../mailbox") == "Subject: Campaign june has ended");
}

}  // namespace drover::test
