// Streams of short jobs, which are sent to their node before its cores are free.

#include <csignal>
#include <string>

#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

/// The bound is so wide that the jobs count as short however busy the machine is.
constexpr const char* kLongBound = "launch_ahead = '1h'\n";

/// Submits an array that runs one member at a time, and in which member 20 waits for the file
/// "go". Returns once later members are waiting on the node behind that one.
void stall_a_stream(const Cluster& cluster, int members) {
  cluster.write("job.sh",
                "echo $DROVER_ARRAY_INDEX >>ran\n[ $DROVER_ARRAY_INDEX != 20 ] || await go\n");
  cluster.ok(
      fmt::format("drover submit --cores 4 --output /dev/null --array 1-{} job.sh", members));
  REQUIRE(cluster.reaches("1[20]", "running"));
}

}  // namespace

TEST_CASE("a job that waits on its node is queued, and can be held or cancelled") {
  const Cluster cluster(kLongBound);
  stall_a_stream(cluster, 23);
  CHECK(cluster.state("1[21]") == "queued");
  CHECK_THAT(cluster.ok("drover why '1[21]'"), Contains("sent to a node"));
  cluster.ok("drover hold '1[21]' && drover cancel '1[22]' && touch go && drover wait '1[23]'");
  CHECK(cluster.ok("tail -n 2 ran") == "20\n23");
  CHECK(cluster.state("1[21]") == "held");
  CHECK(cluster.job("1[22]").at("attempts") == "0");
}

TEST_CASE("jobs that wait on their node are taken back when the rules change") {
  const Cluster cluster(kLongBound);
  stall_a_stream(cluster, 23);
  cluster.ok(GENERATE("drover reserve works --duration 1h", "qstop batch"));
  REQUIRE(eventually([&] {
    return cluster.ok("drover why '1[21]'").find("sent to a node") == std::string::npos;
  }));
  cluster.ok("touch go && drover wait '1[20]'");
  CHECK(cluster.ok("tail -n 1 ran") == "20");
  CHECK(cluster.state("1[21]") == "queued");
}

TEST_CASE("jobs that wait on their node run exactly once, whichever daemon crashes") {
  const Cluster cluster(kLongBound);
  stall_a_stream(cluster, 60);
  cluster.kill(GENERATE("server", "agent"), SIGKILL);
  cluster.ok("drover up && touch go && drover wait 1");
  CHECK(cluster.ok("sort -n ran") == cluster.ok("seq 60"));
  CHECK(cluster.job("1[21]").at("attempts") == "1");
}

TEST_CASE("a job that was launched ahead knows that it is running") {
  const Cluster cluster(kLongBound);
  cluster.write("job.sh", "squeue -h -o %T -j 1_$DROVER_ARRAY_INDEX >>states\n");
  cluster.ok("drover submit --cores 4 --output /dev/null --array 1-40 job.sh && drover wait 1");
  CHECK(cluster.ok("uniq -c states | xargs") == "40 RUNNING");
}

}  // namespace drover::test
