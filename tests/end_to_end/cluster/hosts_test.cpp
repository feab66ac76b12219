#include <algorithm>
#include <future>

#include "core/base/text.hpp"
#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("a node joins with one command and reports what it has") {
  NEEDS_SITE();
  Site site(0);
  site.boot("n1");
  site.write("machine.xml", R"(<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" allowed_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1" allowed_nodeset="0x1">
<info name="OSName" value="Linux"/><info name="Architecture" value="aarch64"/>
<object type="NUMANode" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1" local_memory="1073741824"/>
<object type="Package" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"><object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/></object>
<object type="Package" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"><object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"/></object>
<object type="PCIDev" pci_busid="0000:03:00.0" pci_type="0300 [1a03:2000] [0000:0000] 00"/>
<object type="PCIDev" pci_busid="0000:f7:00.0" pci_type="0302 [10de:20b2] [0000:0000] a1"><info name="PCIDevice" value="GA100 [A100 SXM4 80GB]"/></object>
</object></topology>)");
  site.write("token", site.as_manager("drover token") + "\r\n");
  site.as_root(
      "n1",
      "HWLOC_COMPONENTS=xml HWLOC_XMLFILE=$PWD/machine.xml drover join --name gpu-1 - < token");
  const Fields node = site.node("gpu-1");
  CHECK(node.at("state") == "up");
  CHECK(node.at("cores") == "2");
  CHECK(node.at("sockets") == "2");
  CHECK(node.at("memory") == "1073741824");
  CHECK(node.at("resources") == R"({"gpus":1,"gpus:a100":1})");
  CHECK(node.at("system") + " " + node.at("architecture") == "linux aarch64");
  CHECK_THAT(
      site.as_ann("drover run --gpus a100 -- sh -c 'echo $DROVER_NODE has $CUDA_VISIBLE_DEVICES'"),
      Contains("gpu-1 has 0"));

  const std::string daemons = "ps -eo user:10,comm | awk '/drover-/ { print $1, $2 }' | sort -u";
  CHECK(site.as_root("head", daemons) ==
        "drover drover-door\ndrover drover-gate\ndrover drover-server");
  CHECK(site.as_root("login", daemons) == "nobody drover-door\nroot drover-door");
  CHECK(site.ok(site.at("n1", "bob", "find /var/lib/drover -type f -readable 2>/dev/null; true")) ==
        "/var/lib/drover/host.toml");
}

TEST_CASE("a token works as often and as long as it says and proves the server") {
  NEEDS_SITE();
  Site site(1);
  site.boot("n2");
  const auto join = [&](const std::string& words) {
    return site.refused(site.at("n2", "root", "drover join " + words));
  };
  const std::string brief = site.as_manager("drover token --expires 1s");
  REQUIRE(eventually(
      [&] { return site.as_manager("drover keys").find("(token)") == std::string::npos; }));
  CHECK_THAT(join(brief), Contains("expired"));

  const Fields withdrawn = parse_object(site.as_manager("drover token --json"));
  site.as_manager("drover keys revoke " + withdrawn.at("name"));
  CHECK_THAT(join(withdrawn.at("token")), Contains("revoked"));

  const std::string token = site.as_manager("drover token");
  const std::vector<std::string_view> parts = split(token, ',');
  CHECK_THAT(join(fmt::format("{},{},{},{},{}", parts[0], parts[1], parts[2], parts[4], parts[4])),
             Contains("cannot prove"));
  CHECK_THAT(join(token.substr(0, token.size() - 3)), Contains("cut short"));
  CHECK_THAT(join("--name n1 " + token), Contains("already joined"));
  site.as_root("n2", "drover join " + token);
  site.boot("n3");
  CHECK_THAT(site.refused(site.at("n3", "root", "drover join " + token)), Contains("used up"));
  CHECK(parse_list(site.as_manager("drover keys --json")).size() == 4);
}

TEST_CASE("revoking a key cuts its connection at once") {
  NEEDS_SITE();
  Site site(1);
  site.as_manager("drover keys revoke n1");
  CHECK(site.node_reaches("n1", "down"));
  CHECK(eventually(
      [&] { return site.as_root("n1", "pgrep -c 'drover-(agent|door)'; true") == "0"; }));
  CHECK_THAT(site.refused(site.at("n1", "root", "drover up")), Contains("refused this host's key"));
  CHECK_THAT(site.refused(site.at("head", "mia", "drover keys revoke head")),
             Contains("another admin host"));

  site.as_manager("drover remove n1");
  CHECK(site.node("n1").empty());
  site.as_root("n1", "drover join " + site.as_manager("drover token"));
  site.as_ann("drover run -- true");
}

TEST_CASE("a host's keys are rotated under a running job and the old ones are then refused") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann("drover submit -- sh -c 'touch started; await go'");
  REQUIRE(site.appears("started"));
  site.as_root("n1", "cp -a /var/lib/drover/keys /tmp/old && drover keys rotate");
  site.write("go", "");
  CHECK(site.ended("1").at("state") == "succeeded");
  CHECK(site.job("1").at("attempts") == "1");
  CHECK_THAT(
      site.refused(site.at(
          "n1", "root", "drover down >/dev/null; cp /tmp/old/* /var/lib/drover/keys; drover up")),
      Contains("refused this host's key"));
}

TEST_CASE("the server's key is rotated with no visit to a host, and interrupts nothing") {
  NEEDS_SITE();
  Site site(2);
  site.power_off("n2");
  site.as_ann("drover submit --property n1 -- sh -c 'touch started; await go'");
  REQUIRE(site.appears("started"));
  auto submissions = std::async(std::launch::async, [&] {
    return site.sh(
        site.at("login", "ann", "until [ -e go ]; do drover submit --hold -- true || exit; done"));
  });
  const auto rotate = [&] {
    return parse_object(site.as_manager("drover keys rotate --server --json")).at("key");
  };
  const std::string first = rotate();
  site.boot("n2");
  site.as_root("n2", "drover up");
  site.as_ann("drover run --property n2 -- true && drover run --property n1 -- true");
  CHECK(rotate() != first);
  site.as_ann("drover run --property n2 -- true");
  site.write("go", "");
  const Ran ran = submissions.get();
  CHECK(ran.err.empty());
  CHECK(parse_list(site.as_ann("drover jobs --json --state held")).size() ==
        static_cast<size_t>(std::ranges::count(ran.out, '\n')));
  CHECK(site.ended("1").at("state") == "succeeded");
  CHECK(site.job("1").at("attempts") == "1");
}

TEST_CASE("one host can be the server and a node and a node may run without root") {
  NEEDS_SITE();
  Site site(0);
  site.boot("solo");
  site.as_root(
      "solo",
      "drover server init --also-node --allow-root && drover run --output /dev/null -- true");
  CHECK_THAT(site.ok(site.at("solo", "bob", "drover run -- id -un")), Contains("\nbob\n"));
  CHECK_THAT(site.refused(site.at("solo", "root", "drover server init")),
             Contains("holds a cluster already"));

  site.boot("desk");
  site.ok(site.at("desk", "ann",
                  "chmod a+x ~; DROVER_DIR=~/node drover join " + site.as_manager("drover token")));
  CHECK(site.node("desk").at("containment") == "subreaper");
  site.as_ann("drover run -- true");
  site.ok(site.at("login", "bob", "drover submit -- true"));
  CHECK(eventually([&] {
    return site.ok(site.at("login", "bob", "drover why 2")).find("can act only as ann") !=
           std::string::npos;
  }));
  CHECK(site.job("2").at("state") == "queued");
}

}  // namespace drover::test
