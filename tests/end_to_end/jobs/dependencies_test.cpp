#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("each kind of dependency gives the same result before and after the parent ends") {
  const bool parents_end_first = GENERATE(false, true);
  const Cluster cluster;
  cluster.ok(
      "drover submit --hold -- true; drover submit --hold -- false; drover submit --hold -- true");
  cluster.ok("drover submit --hold --array 1-2 -- true");
  cluster.ok("drover submit --hold --array 1-2 -- sh -c '[ $DROVER_ARRAY_INDEX = 1 ]'");
  const auto end_parents = [&] {
    cluster.ok("drover cancel 3 && drover release 1 2 4 5 && { drover wait 1 2 4 5; true; }");
  };
  if (parents_end_first) {
    end_parents();
  }
  const std::vector<std::pair<std::string, bool>> cases = {
      {"ok 1", true},      {"ok 2", false},       {"ok 3", false},     {"ok 4", true},
      {"ok 5", false},     {"ok '5[1]'", true},   {"ok 1,4", true},    {"ok 1,2", false},
      {"not-ok 1", false}, {"not-ok 2", true},    {"not-ok 3", true},  {"not-ok 4", false},
      {"not-ok 5", true},  {"any 1,2,3,5", true}, {"start 2,5", true}, {"start 3", false}};
  std::vector<std::string> ids;
  ids.reserve(cases.size());
  for (const auto& [dependency, runs] : cases) {
    ids.push_back(cluster.ok("drover submit --after-" + dependency + " -- true"));
  }
  if (!parents_end_first) {
    CHECK(parse_list(cluster.ok("drover jobs --state waiting --json")).size() == cases.size());
    end_parents();
  }
  for (size_t i = 0; i < cases.size(); ++i) {
    CAPTURE(parents_end_first, cases[i].first);
    CHECK(cluster.ended(ids[i]).at("reason") == (cases[i].second ? "exited" : "dependency"));
  }
}

TEST_CASE("after-start does not wait for the parent to end") {
  const Cluster cluster;
  cluster.ok(
      "drover submit -- await go && drover submit --after-start 1 -- touch go && drover wait 1 2");
  CHECK(cluster.state("1") == "succeeded");
}

TEST_CASE("an impossible dependency cancels the whole chain with its reason") {
  const Cluster cluster;
  cluster.ok("drover submit --hold -- false; drover submit --after-ok 1 -- true");
  cluster.ok("drover submit --after-ok 2 --array 1-1000 -- true");
  CHECK_THAT(cluster.ok("drover why 2"), Contains("waits for job 1 to succeed (now held)"));
  cluster.ok("drover release 1");
  CHECK(cluster.ended("3").at("state") == "cancelled");
  CHECK_THAT(cluster.ok("drover why 2"),
             Contains("it waited for job 1 to succeed, and it did not"));
  CHECK_THAT(cluster.ok("drover why '3[77]'"), Contains("job 2"));
}

TEST_CASE("members wait for their own counterparts") {
  const Cluster cluster;
  cluster.ok("drover submit --hold --array 1-4 -- sh -c '[ $DROVER_ARRAY_INDEX != 2 ]'");
  cluster.ok("drover submit --array 1-4 --after-ok 1:each -- true");
  cluster.ok("drover release '1[2]' '1[3]' && drover wait '2[3]'");
  CHECK(cluster.ended("2[2]").at("reason") == "dependency");
  CHECK_THAT(cluster.ok("drover why '2[1]'"), Contains("waits for job 1[1] to succeed"));
  cluster.ok("drover cancel 1");
  CHECK_THAT(cluster.ended("2").at("members"),
             Contains(R"("succeeded":1)") && Contains(R"("cancelled":3)"));
}

TEST_CASE("the members behind a cancelled array are skipped together") {
  const Cluster cluster;
  cluster.ok("drover submit --hold --array 1-100000 -- true");
  cluster.ok("drover submit --array 1-100000 --after-ok 1:each -- false");
  cluster.ok("drover submit --array 1-100000 --after-ok 2:each -- true");
  cluster.ok("drover release '1[7]'");
  REQUIRE(cluster.ended("2[7]").at("state") == "failed");
  cluster.ok("drover cancel 1");
  CHECK(cluster.ended("2").at("state") == "failed");
  CHECK_THAT(cluster.ended("3").at("members"), Contains(R"("cancelled":100000)"));
  CHECK(cluster.ended("2[8]").at("reason") == "dependency");
  CHECK_THAT(cluster.ok("drover why '2[8]'"), Contains("array 1"));
  CHECK(std::stoi(cluster.ok("drover events --after 0 | wc -l")) < 100);
}

TEST_CASE("a clean-up waits for the array behind a merge that will be skipped") {
  const Cluster cluster;
  cluster.ok(
      "drover submit --array 1-2 -- sh -c '[ $DROVER_ARRAY_INDEX = 2 ] && await go && cat data'");
  cluster.ok(
      "touch data; drover submit --after-ok 1 -- true; drover submit --after-any 2 -- rm data");
  REQUIRE(cluster.ended("1[1]").at("state") == "failed");
  if (GENERATE(false, true)) {
    cluster.ok("drover down && drover up");
  }
  // Once a later job has been through the server, the failure has been handled too.
  cluster.ok("drover wait $(drover submit --after-not-ok '1[1]' -- true)");
  CHECK_THAT(cluster.ok("drover why 2"), Contains("can no longer happen"));
  CHECK(cluster.state("3") == "waiting");

  cluster.ok("touch go && drover wait '1[2]' 3");
  CHECK(cluster.job("2").at("reason") == "dependency");
}

TEST_CASE("a job is skipped only once all its parents have ended") {
  const Cluster cluster;
  cluster.ok("drover submit -- false; drover submit -- await go");
  cluster.ok("drover submit --after-ok 1,2 --array 1-2 -- true");
  cluster.ok("drover submit --after-any 3:each --array 1-2 -- true");
  cluster.ok("drover wait $(drover submit --after-not-ok 1 -- true)");
  CHECK(cluster.state("3") == "waiting");
  CHECK(cluster.state("4") == "waiting");
  cluster.ok("touch go && drover wait 4");
}

TEST_CASE("a job that is skipped because nothing failed is no failure") {
  const Cluster cluster;
  const auto chain = [&](const std::string& first, const std::string& options) {
    const std::string each = options.empty() ? "" : ":each";
    return cluster.ok(fmt::format(
        "id=$(drover submit {0} -- {1}); ids=$id; for i in 2 3 4 5; do "
        "id=$(drover submit {0} --after-not-ok $id{2} -- true); ids=\"$ids $id\"; done; "
        "drover wait $ids 2>/dev/null; drover jobs $ids | awk 'NR > 1 {{ print $5 }}' | xargs",
        options, first, each));
  };
  CHECK(chain("true", "") == "succeeded cancelled cancelled cancelled cancelled");
  CHECK(chain("false", "") == "failed succeeded cancelled cancelled cancelled");
  CHECK(chain("true", "--array 1-2") == "succeeded cancelled cancelled cancelled cancelled");

  // Job 2 was not needed, and job 16 is skipped because job 6 failed.
  cluster.ok("drover submit --after-ok 6 -- true && drover submit --after-ok 2 -- true");
  CHECK(cluster.ended(cluster.ok("drover submit --after-not-ok 16 -- true")).at("state") ==
        "succeeded");
  CHECK(cluster.ended(cluster.ok("drover submit --after-not-ok 17 -- true")).at("state") ==
        "cancelled");
  CHECK(cluster.ended(cluster.ok("drover submit --after-not-ok 12 -- true")).at("state") ==
        "cancelled");
}

TEST_CASE("a dependency that makes no sense is refused") {
  const Cluster cluster;
  cluster.ok("drover submit --hold -- true && drover submit --hold --array 1-3 -- true");
  CHECK_THAT(cluster.refused("drover submit --after-ok 9 -- true"), Contains("there is no job 9"));
  CHECK_THAT(cluster.refused("drover submit --after-ok '2[4]' -- true"),
             Contains("there is no job 2[4]"));
  CHECK_THAT(cluster.refused("drover submit --after-ok 2:each -- true"), Contains("only an array"));
  CHECK_THAT(cluster.refused("drover submit --array 1-2 --after-ok 1:each -- true"),
             Contains("not an array"));
  CHECK_THAT(cluster.refused("drover submit --array 1-4 --after-ok 2:each -- true"),
             Contains("no member 4"));
}

TEST_CASE("a dependency by name counts parents that have just ended badly") {
  const Cluster cluster;
  cluster.ok(
      "bsub -J w1 false && bsub -J w2 true && drover wait 2>/dev/null && bsub -w 'done(\"w*\")' "
      "true");
  CHECK(cluster.ended("3").at("reason") == "dependency");

  const auto submit = [&](const std::string& name, const std::string& options, const char* body) {
    cluster.write("job.sh", fmt::format("#$ -cwd -S /bin/sh -N {} {}\n{}\n", name, options, body));
    return cluster.ended(cluster.ok("drover submit job.sh"));
  };
  submit("align_1", "", "exit 100");
  submit("align_2", "", "true");
  CHECK(submit("merge", "-hold_jid align_*", "true").at("reason") == "dependency");
  CHECK(submit("plot", "-hold_jid merge", "true").at("reason") == "dependency");
  submit("align_1", "", "true");
  CHECK(submit("merge", "-hold_jid align_*", "true").at("state") == "succeeded");
}

}  // namespace drover::test
