#include <fmt/format.h>

#include <string>

#include "tests/support/site.hpp"

namespace drover::test {
namespace {

std::string names_of(const Site& site, const std::string& selection) {
  std::string names;
  for (const Fields& node : parse_list(site.as_ann("drover nodes --json " + selection))) {
    names += (names.empty() ? "" : " ") + node.at("name");
  }
  return names;
}

void append_to(const Site& site, const std::string& host, const std::string& file,
               const std::string& text) {
  const os::Path path = site.file_on(host, "/var/lib/drover/" + file);
  site.write(path, site.read(path) + text);
}

}  // namespace

TEST_CASE("like nodes are folded into ranges") {
  const Cluster box("[nodes.\"n[001-128]\"]\ncores = 8\n[nodes.\"n[100-101]\"]\ncores = 4\n");
  const std::string table = box.ok("drover nodes");
  CHECK_THAT(table, Contains("n[001-099,102-128]") && Contains("0/1008") && Contains("n[100-101]"));
  CHECK(box.ok("drover nodes --each | wc -l") == "130");
  CHECK(box.ok("drover nodes --json 'n[098-101]' | grep -c name") == "4");
  CHECK_THAT(box.refused("drover nodes 'n[200-201]'"), Contains("there is no node"));
  CHECK_THAT(box.sh("drover drain 'n00*'").err, Contains("n[001-009] cannot be changed before"));
}

TEST_CASE("nodes are named by range, pattern, property and state, and say why they are out") {
  NEEDS_SITE();
  const Site site(3, "[nodes.\"n[2-3]\"]\nproperties = [\"rack2\"]\n");
  CHECK(names_of(site, "'n[1-2]'") == "n1 n2");
  CHECK(names_of(site, "'n*'") == "n1 n2 n3");
  CHECK(names_of(site, "rack2") == "n2 n3");
  CHECK(site.as_manager("drover drain rack2 --note 'new switch'") ==
        "Nodes n[2-3] take no new jobs.");
  CHECK(names_of(site, "drained") == "n2 n3");
  CHECK_THAT(site.as_ann("drover nodes n2"), Contains("since 20") && Contains("new switch"));
  CHECK_THAT(site.as_ann("sinfo -R"), Contains("new switch") && Contains("n[2-3]"));
  CHECK_THAT(site.as_ann("pbsnodes 'n[3-3]'"), Contains("new switch") && !Contains("n2"));
  CHECK_THAT(site.as_ann("checknode n3"), Contains("since 20") && Contains("new switch"));
  site.as_manager("pbsnodes -o 'n[1-2]' && drover resume drained");
  CHECK(names_of(site, "idle") == "n1 n2 n3");
  site.kill("n1", "agent");
  REQUIRE(site.node_reaches("n1", "down"));
  CHECK(names_of(site, "down") == "n1");
  CHECK_THAT(site.as_ann("drover nodes down"), Contains("since 20"));
}

TEST_CASE("central node settings take effect on reload, and none gives the server root") {
  NEEDS_SITE();
  const Site site(2);
  append_to(site, "head", "drover.toml",
            "[nodes.\"n*\"]\ncores = 2\nmax_scratch_per_core = \"1M\"\n");
  site.as_manager("drover reload");
  CHECK(eventually([&] { return site.node("n2").at("cores") == "2"; }));
  site.as_ann("drover submit -- sh -c 'head -c 3M /dev/zero > $TMPDIR/f; await never'");
  CHECK(site.ended("1").at("reason") == "scratch_limit");
  CHECK_THAT(site.as_ann("drover why 1"), Contains("its TMPDIR held 3M"));

  append_to(site, "head", "drover.toml", "prologue = \"/bin/true\"\n");
  CHECK_THAT(site.refused(site.at("head", "mia", "drover reload")), Contains("host.toml"));
}

TEST_CASE("a node's own file is reloaded under a running job, and doctor says when it was not") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann("drover submit -- sh -c 'touch started; await go'");
  REQUIRE(site.appears("started"));
  const std::string agent = site.as_root("n1", "cat /var/lib/drover/agent.pid");
  const auto is_stale = [&] {
    return site.sh(site.at("head", "mia", "drover doctor")).out.find("host.toml has changed") !=
           std::string::npos;
  };
  site.as_root(
      "n1", "printf '#!/bin/sh\\ntouch /tmp/prologue-ran\\n' > /var/lib/p; chmod 755 /var/lib/p");
  append_to(site, "n1", "host.toml", "prologue = \"/var/lib/p\"\n");
  CHECK(eventually(is_stale));
  site.as_root("n1", "drover reload --host");
  CHECK(eventually([&] { return !is_stale(); }));
  site.as_ann("drover run -- true");
  CHECK(site.exists(site.file_on("n1", "/tmp/prologue-ran")));

  append_to(site, "n1", "host.toml", "prolog = 1\n");
  CHECK_THAT(site.refused(site.at("n1", "root", "drover reload --host")),
             Contains("prolog: unknown key"));
  CHECK(site.as_root("n1", "cat /var/lib/drover/agent.pid") == agent);
  site.write("go", "");
  CHECK(site.ended("1").at("state") == "succeeded");
  CHECK(site.job("1").at("attempts") == "1");
}

TEST_CASE("nodes reboot in turn once empty, and resume when they are healthy") {
  NEEDS_SITE();
  Site site(3);
  CHECK_THAT(site.refused(site.at("head", "mia", "drover drain --reboot n1")),
             Contains("may not be rebooted"));
  for (const std::string node : {"n1", "n2", "n3"}) {
    site.as_root(
        node,
        fmt::format("cd /var/lib; printf '#!/bin/sh\\ntouch {0}/asked-{1}\\n' > ask;"
                    "printf '#!/bin/sh\\n! test -e {0}/sick-{1}\\n' > check; chmod 755 ask check",
                    site.work().string(), node));
    append_to(
        site, node, "host.toml",
        "reboot = \"/var/lib/ask\"\nhealth_check = \"/var/lib/check\"\nhealth_interval = 1\n");
    site.as_root(node, "drover reload --host");
  }
  const auto reboot = [&](const std::string& node) {
    site.power_off(node);
    site.boot(node);
    site.as_root(node, "drover up");
  };
  site.as_ann("qsub -l nodes=n1 <<< 'cd $PBS_O_WORKDIR; touch started; await go'");
  REQUIRE(site.appears("started"));
  site.as_manager(
      "drover drain n3 --note 'bad memory' && drover drain --reboot --at-once 1 'n[1-3]'");
  REQUIRE(site.appears("asked-n2"));
  site.kill("head", "server");
  site.ok(site.at("head", "drover", "drover up"));
  site.write("sick-n2", "");
  reboot("n2");
  CHECK(names_of(site, "rebooting") == "n2");
  CHECK(!site.exists("asked-n3"));
  site.ok("rm -f sick-n2");
  CHECK(site.node_reaches("n2", "up"));
  REQUIRE(site.appears("asked-n3"));
  reboot("n3");
  CHECK(eventually([&] { return site.node("n3").at("condition") == "drained"; }));
  CHECK_THAT(site.node("n3").at("note"), Contains("bad memory"));
  CHECK(!site.exists("asked-n1"));
  site.write("go", "");
  REQUIRE(site.appears("asked-n1"));
  reboot("n1");
  CHECK(site.node_reaches("n1", "up"));
  CHECK(site.job("1").at("state") == "succeeded");
}

TEST_CASE("a diskless node rejoins by itself, and nobody takes a live node's name") {
  NEEDS_SITE();
  Site site(0, "lease = 4\n");
  const std::string token = site.as_manager("drover token --nodes 'd[1-2]'");
  site.boot("d1");
  site.as_root("d1", "drover join " + token);
  site.as_ann("drover run -- true");

  site.boot("other");
  CHECK_THAT(site.refused(site.at("other", "root", "drover join " + token)), Contains("d[1-2]"));
  CHECK(site.sh(site.at("other", "root", "timeout 2 drover join --name d1 " + token)).status != 0);
  CHECK(site.as_ann("drover run --output /dev/null -- sh -c 'hostname > where' && cat where")
            .ends_with("d1"));

  site.as_ann("drover submit -- sh -c 'echo >> runs; await go'");
  REQUIRE(site.appears("runs"));
  site.power_off("d1");
  site.ok("rm -r " + site.file_on("d1", "/var/lib/drover").string());
  site.boot("d1");
  site.as_root("d1", "drover join " + token);
  site.write("go", "");
  CHECK(site.ended("3").at("state") == "succeeded");
  CHECK(site.read("runs") == "\n\n");
}

}  // namespace drover::test
