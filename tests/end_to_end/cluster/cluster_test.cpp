#include <csignal>

#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("up starts what is missing and down stops everything") {
  const Sandbox box;
  CHECK_THAT(box.refused("drover jobs"), Contains("drover up"));
  CHECK_THAT(box.ok("drover up --slots 3"), Contains("is up, with 3 cores"));
  CHECK_THAT(box.ok("drover up"), Contains("already up"));
  const pid_t server = box.pid_in(box.cluster() / "server.pid");
  box.kill("agent", SIGKILL);
  CHECK(parse_object(box.ok("drover up --json")).at("cores") == "3");
  CHECK(box.pid_in(box.cluster() / "server.pid") == server);

  box.ok("drover run -- sh -c 'echo $PPID > supervisor'");
  const std::vector daemons = {server, box.pid_in(box.cluster() / "agent.pid"),
                               box.pid_in(box.cluster() / "door.pid")};
  box.ok("drover down");
  for (const pid_t daemon : daemons) {
    CHECK_FALSE(is_alive(daemon));
  }
  CHECK(eventually([&] { return !is_alive(box.pid_in("supervisor")); }));
  CHECK_THAT(box.refused("drover jobs"), Contains("is not running"));
  CHECK_THAT(box.ok("drover down"), Contains("was not running"));
}

TEST_CASE("a job runs on through down and up") {
  const Cluster cluster;
  cluster.ok("drover submit -- sh -c 'echo $$ > pid; await go'");
  const pid_t job = cluster.pid_in("pid");
  CHECK_THAT(cluster.ok("drover down"), Contains("1 job will run on"));
  CHECK(is_alive(job));
  cluster.ok("drover up && touch go && drover wait 1");
  CHECK(cluster.job("1").at("attempts") == "1");
}

TEST_CASE("several ups at once make one cluster") {
  const Sandbox box;
  CHECK(box.ok("{ for i in 1 2 3 4; do drover up & done; wait; } | grep -c already") == "3");
}

TEST_CASE("a second server on the same folder is refused") {
  const Cluster cluster;
  CHECK_THAT(cluster.refused("drover-server"), Contains("another server (pid "));
  cluster.ok("drover run -- true");
}

TEST_CASE("a mistake in the configuration stops up and names its line") {
  const Sandbox box;
  box.write(box.cluster() / "drover.toml", "[queues.a]\nmax_time = \"soon\"\n");
  CHECK_THAT(box.refused("drover up"), Contains("drover.toml:2: queues.a.max_time"));
  CHECK_THAT(box.ok("drover down"), Contains("was not running"));
}

TEST_CASE("a cluster works in a folder too deep for a socket address") {
  const Sandbox box;
  const std::string deep = "export DROVER_DIR=$PWD/" + std::string(200, 'x') + "/state; ";
  const Ran ran = box.sh(deep + "drover run -- echo deep; status=$?; drover down; exit $status");
  CHECK(ran.status == 0);
  CHECK_THAT(ran.out, Contains("deep\n"));
}

TEST_CASE("a personal cluster is private and has no network socket") {
  const Cluster cluster;
  cluster.ok("drover run -- true");
  CHECK(cluster.ok(R"(find "$DROVER_DIR" -perm /077)").empty());
  const std::string sockets =
      cluster.ok(R"(for pid in $(cat "$DROVER_DIR"/*.pid); do ls -l /proc/$pid/fd; done |
                                            sed -n 's/.*socket:\[\(.*\)\]/\1/p' | tee inodes)");
  REQUIRE_FALSE(sockets.empty());
  CHECK(cluster.ok("cat /proc/net/{tcp,udp}* | awk '{ print $10 }' | grep -xFf inodes; true")
            .empty());
}

}  // namespace drover::test
