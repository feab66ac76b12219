#include <string>

#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("a queue gives a default memory for each core") {
  const Cluster box("[queues.default]\ndefault_memory_per_core = \"512M\"\n");
  box.ok("drover submit --hold --cores 3 -- true; drover submit --hold --cores 3 --mem 1G -- true");
  CHECK(box.job("1").at("memory") == "1610612736");
  CHECK(box.job("2").at("memory") == "1073741824");
}

TEST_CASE("a user is held to a number of nodes") {
  NEEDS_SITE();
  const Site site(3, "[users.ann]\nlimits.nodes = 2\n");
  site.as_ann("drover submit --nodes 2 -- await go && drover submit --cores 4 -- true");
  REQUIRE(site.reaches("1", "running"));
  site.ok(site.at("login", "bob", "drover run --cores 4 -- true"));
  CHECK_THAT(site.as_ann("drover why 2"), Contains("2 nodes"));
  site.write("go", "");
  CHECK(site.ended("2").at("state") == "succeeded");
}

TEST_CASE("single-user nodes run one user's jobs at a time") {
  NEEDS_SITE();
  const Site site(1, "[planner]\nsingle_user_nodes = true\n");
  site.as_ann("drover submit -- await go");
  REQUIRE(site.reaches("1", "running"));
  site.as_ann("drover run -- true");
  site.ok(site.at("login", "bob", "drover submit -- test -e go"));
  CHECK_THAT(site.as_ann("drover why 3"), Contains("queued"));
  site.write("go", "");
  CHECK(site.ended("3").at("state") == "succeeded");
}

TEST_CASE("small jobs share one GPU, and a whole one is never shared") {
  const Sandbox box;
  box.write(box.cluster() / "host.toml", "gpus = [\"x\", \"x\"]\n");
  box.write("job", "#!/bin/sh\necho $CUDA_VISIBLE_DEVICES >> gpus-$DROVER_JOB_NAME; await go\n");
  box.ok("drover up --slots 8 --mem 8G");
  box.ok("drover submit --name whole --gpus 1 job");
  REQUIRE(box.comes_to_hold("gpus-whole", "0\n"));
  box.ok("drover submit --name part --gpus 0.25 --array 1-4 job");
  REQUIRE(box.comes_to_hold("gpus-part", "1\n1\n1\n1\n"));
  box.ok("drover submit --gpus 0.25 -- test -e go && drover run -- true");
  CHECK(box.state("3") == "queued");
  box.write("go", "");
  CHECK(box.ended("3").at("state") == "succeeded");
  box.ok("drover run --gpus 2 -- true");
  CHECK_THAT(box.refused("drover submit --gpus 1.5 -- true"), Contains("--gpus"));
}

}  // namespace drover::test
