#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("commands select jobs by the same conditions") {
  const Cluster cluster;
  cluster.ok(
      "for name in p-1 q-1 p-2; do drover submit --hold --name $name -- true; done; "
      "drover submit --name a --array 1-9 -- sh -c 'seq 5; exit $((DROVER_ARRAY_INDEX % 3))'; ! "
      "drover wait 4");
  const auto ids = [&](const std::string& selection) {
    return cluster.ok("drover jobs --ids " + selection + " | xargs");
  };
  CHECK(ids("--name 'p-*'") == "1 3");
  CHECK(ids("--name '?-1' --sort -id") == "2 1");
  CHECK(ids("--state held,failed --since 1h") == "1 2 3 4");
  CHECK(ids("'4[3-7]' --state failed --sort -exit,id") == "4[5] 4[4] 4[7]");
  CHECK(ids("--reason time_limit").empty());
  CHECK(cluster.ok("drover jobs 2 --columns name,state | xargs") == "NAME STATE q-1 held");
  CHECK_THAT(cluster.ok("drover logs '4[3-5]' --state failed --tail 1"),
             Matches(R"(.*4\[4\].*\n5\s+.*4\[5\].*\n5)"));

  cluster.ok(
      "drover alter --with-name 'p-*' --priority 7; drover jobs --ids --name q-1 | drover cancel "
      "-");
  CHECK(cluster.job("3").at("priority") == "7");
  CHECK(cluster.state("2") == "cancelled");
  cluster.ok("drover release --name 'p-*' && drover wait --name 'p-*'");
  CHECK_THAT(cluster.refused("drover wait --campaign typo"), Contains("no job meets"));
  CHECK_THAT(cluster.refused("drover cancel"), Contains("name the jobs"));
}

TEST_CASE("a range or a state picks members out of an array") {
  const Cluster cluster;
  cluster.ok("drover submit --array 1-1000%2 -- await go");
  REQUIRE(cluster.reaches("1[2]", "running"));
  cluster.ok("drover cancel '1[300-400]'");
  CHECK_THAT(cluster.job("1").at("members"), Contains(R"("cancelled":101)"));
  cluster.ok("drover cancel 1 --state queued; touch go");
  CHECK_THAT(cluster.ended("1").at("members"),
             Contains(R"("cancelled":998)") && Contains(R"("succeeded":2)"));
}

TEST_CASE("a selection of ended members never changes the live ones") {
  const Cluster cluster;
  cluster.ok("drover submit --array 1-4%2 -- sh -c '[ $DROVER_ARRAY_INDEX != 1 ] && await go'");
  REQUIRE(cluster.reaches("1[3]", "running"));
  for (const std::string command :
       {"cancel", "hold", "release", "requeue", "boost", "alter --mem 1G"}) {
    for (const char* selection :
         {" --reason exited", " --reason memory_limit", " 1 --state failed"}) {
      CHECK_THAT(cluster.refused("drover " + command + selection),
                 Contains("jobs that have ended"));
    }
  }
  cluster.write("go", "");
  CHECK_THAT(cluster.ended("1").at("members"), Contains(R"("succeeded":3)"));
}

TEST_CASE("wait can return at the first end, at each end, or at a timeout") {
  const Cluster cluster;
  cluster.ok("drover submit -- await go; drover submit --array 1-2 -- true");
  CHECK(cluster.ok("drover wait --any 1 2") == "2");
  CHECK(cluster.sh("drover wait --timeout 0.2s 1").status == 124);
  CHECK(cluster.ok("touch go; drover wait --each --members 1 2 | cut -d' ' -f1 | sort | xargs") ==
        "1 2[1] 2[2]");
}

TEST_CASE("why foresees the finish of an array from the members that have ended") {
  const Cluster cluster;
  cluster.ok(
      "drover submit --array 1-9%1 --time 1h -- sh -c '[ $DROVER_ARRAY_INDEX = 1 ] || await go'");
  REQUIRE(cluster.reaches("1[2]", "running"));
  CHECK_THAT(cluster.ok("drover why 1"), Contains("Expected finish") && Contains("P95") &&
                                             Contains("would have fitted: --time 1m"));
  CHECK(cluster.ok("drover why --json 1 | jq '.summary.steps[0].time.requested == 3600'") ==
        "true");
}

TEST_CASE("a running job shows what it uses now, with no commit, and can be entered") {
  const Cluster cluster;
  cluster.ok(
      "drover submit --env WORD=w -- sh -c 'head -c 60M /dev/zero | tail -c 60M | await go'");
  REQUIRE(eventually(
      [&] { return cluster.ok("drover jobs --json 1 | jq '.[0].memory_now > 6e7'") == "true"; }));
  CHECK_THAT(cluster.ok("drover why 1"), Contains("Using now"));
  CHECK(cluster.ok("drover events --json | wc -l") == "2");
  CHECK(cluster.ok("drover shell --job 1 -- sh -c 'echo $DROVER_JOB_ID $WORD' < /dev/null") ==
        "1 w");
  CHECK(cluster.state("1") == "running");
}

}  // namespace drover::test
