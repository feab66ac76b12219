#include <fmt/format.h>

#include <string>

#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// A site whose nodes are in a pool. Its programs only write down what they were asked, and the
/// test then switches the hosts.
class PoweredSite : public Site {
 public:
  PoweredSite(size_t nodes, const std::string& settings) : Site(nodes) {
    write(
        "power",
        fmt::format("#!/bin/sh\nverb=$1; shift\nfor node; do echo $verb $node >> {}/asked; done\n",
                    work().string()));
    ok("chmod 755 power; touch asked; chmod 666 asked");
    const os::Path config = file_on("head", "/var/lib/drover/drover.toml");
    write(config,
          read(config) +
              fmt::format("[pools.power]\nnodes = \"n[1-{1}]\"\nstart = [\"{0}\", \"start\"]\n"
                          "stop = [\"{0}\", \"stop\"]\n{2}",
                          (work() / "power").string(), nodes, settings));
    as_manager("drover reload");
  }

  void put_to_sleep(const std::string& name) {
    REQUIRE(comes_to_hold("asked", "stop " + name));
    as_root(name, "drover down");
    power_off(name);
    REQUIRE(eventually([&] { return node(name).at("condition") == "asleep"; }));
  }

  void wake(const std::string& name) {
    boot(name);
    as_root(name, "drover up");
  }
};

}  // namespace

TEST_CASE("idle nodes go off and come back for demand, each asked once across a restart") {
  NEEDS_SITE();
  PoweredSite site(3, "idle_time = 1\nwake_time = \"10m\"\n");
  for (const char* node : {"n1", "n2", "n3"}) {
    site.put_to_sleep(node);
  }
  site.write("asked", "");
  site.as_ann("drover submit --array 1-5 --time 1h -- await go");
  REQUIRE(site.comes_to_hold("asked", "start n2"));
  CHECK_THAT(site.as_ann("drover why '1[1]'"), Contains("wak"));
  site.kill("head", "server");
  site.ok(site.at("head", "drover", "drover up"));
  CHECK(parse_list(site.as_ann("drover pool --json")).at(0).at("waking") == "2");
  site.wake("n1");
  site.wake("n2");
  CHECK(site.reaches("1[5]", "running"));
  CHECK(site.read("asked") == "start n1\nstart n2\n");
  site.write("go", "");
  CHECK(site.ended("1").at("state") == "succeeded");
  site.put_to_sleep("n1");
  site.put_to_sleep("n2");
}

TEST_CASE("nodes that only a pool has named go with it, and come back with it") {
  const Cluster box;
  const auto configure = [&](const std::string& text) {
    box.write(box.cluster() / "drover.toml", text);
    box.ok("drover reload");
  };
  const std::string pool = "[pools.y]\nnodes = 'y[1-2]'\nstart = '/bin/true'\nstop = '/bin/true'\n";
  const auto comes_to = [&](size_t nodes) {
    return eventually([&] { return parse_list(box.ok("drover nodes --json")).size() == nodes; });
  };
  configure(pool + "cores = 2\n");
  CHECK(comes_to(3));
  configure("");
  CHECK(comes_to(1));
  CHECK_THAT(box.refused("drover submit --property y1 -- true"), Contains("can never run"));
  configure(pool + "cores = 16\nproperties = ['big']\n");
  box.ok("drover submit --cores 16 --property big -- true");
  CHECK(eventually([&] {
    return parse_list(box.ok("drover nodes --json")).size() == 3 &&
           parse_list(box.ok("drover pool --json")).at(0).at("waking") == "1";
  }));
}

TEST_CASE("a node that never comes is replaced, and costs its job nothing") {
  NEEDS_SITE();
  PoweredSite site(2, "idle_time = 1\nwake_time = 1\ngive_up_after = 3\n");
  site.put_to_sleep("n1");
  site.put_to_sleep("n2");
  site.write("asked", "");
  site.as_ann("drover submit --no-rerun -- true");
  REQUIRE(site.comes_to_hold("asked", "start n2"));
  CHECK_THAT(site.read("asked"), StartsWith("start n1\n"));
  CHECK(site.comes_to_hold("asked", "stop n1"));
  site.wake("n2");
  const Fields job = site.ended("1");
  CHECK(job.at("state") == "succeeded");
  CHECK(job.at("attempts") == "1");
  CHECK_THAT(site.as_ann("drover pool"), Contains("did not come in time"));
}

}  // namespace drover::test
