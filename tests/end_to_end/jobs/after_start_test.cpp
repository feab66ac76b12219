#include <csignal>
#include <string>

#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

/// A personal cluster whose prologue runs `for_parent` for a job named "parent", and lets all other
/// jobs pass.
class ClusterWithPrologue : public Sandbox {
 public:
  explicit ClusterWithPrologue(const std::string& for_parent) {
    write(cluster() / "host.toml",
          "name = \"n1\"\nslots = 4\nprologue = \"" + (work() / "prologue").string() + "\"\n");
    write("prologue", "#!/bin/sh\ncd \"${0%/*}\"\n[ \"$4\" = parent ] || exit 0\n" + for_parent);
    ok("chmod go-w . && drover up");
  }
};

}  // namespace

TEST_CASE("after-start waits through an attempt that bounces off its node") {
  const ClusterWithPrologue cluster("[ -e mended ] || exit 2");
  const std::string parent = GENERATE("", "--array 1-1");
  cluster.ok("drover submit --hold --name parent " + parent + " -- sh -c 'touch ran; await go'");
  cluster.ok("drover submit --after-start 1 -- sh -c 'test -e ran && touch go'");
  cluster.ok("drover release 1");
  REQUIRE(eventually([&] {
    return parse_list(cluster.ok("drover nodes --json")).at(0).at("state") == "drained";
  }));
  CHECK(cluster.state("2") == "waiting");

  // The parent ends only after the child has run, so its result cannot be what frees the child.
  cluster.ok("touch mended; drover resume n1; drover wait 1 2");
}

TEST_CASE("after-start skips a job whose parent the prologue refuses") {
  const ClusterWithPrologue cluster("exit 1");
  cluster.ok("drover submit --name parent -- true; drover submit --after-start 1 -- true");
  CHECK(cluster.ended("2").at("reason") == "dependency");
  CHECK_THAT(cluster.ok("drover why 2"), Contains("it ended without having run"));
}

TEST_CASE("after-start blames a member when only a part of an array has run") {
  const Cluster cluster;
  cluster.ok("drover submit --hold --array 1-3 -- true; drover submit --after-start 1 -- true");
  cluster.ok("drover cancel '1[3]'; drover release 1");
  CHECK(cluster.ended("2").at("reason") == "dependency");
  CHECK_THAT(cluster.job("2").at("detail"),
             EndsWith("a member of array 1 ended without having run"));
}

TEST_CASE("after-start is met by a parent that began before the server last started") {
  const Cluster cluster;
  cluster.ok("drover submit -- sh -c 'touch ran; await go'; await ran");
  cluster.kill("server", SIGKILL);
  cluster.ok("drover up; drover submit --after-start 1 -- touch go; drover wait 2 1");
  CHECK(cluster.state("1") == "succeeded");
}

}  // namespace drover::test
