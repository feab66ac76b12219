// Jobs that leave a choice: among queues, among nodes, and among the jobs that they wait for.

#include <csignal>
#include <string>

#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

constexpr const char* kLimitedQueues = R"(default_queue = "a"
[queues.a]
max_running = 1
default_time = "1h"
[queues.b]
max_running = 1
default_time = "2h"
[queues.short]
max_time = "1m"
)";

}  // namespace

TEST_CASE("a job with several queues runs in the first that has room, under that one's rules") {
  const Cluster cluster(kLimitedQueues);
  cluster.ok("drover submit --queue a,b -- await one");
  cluster.ok(
      "drover submit --queue a,b --output two.out -- sh -c 'echo $DROVER_QUEUE $DROVER_TIME_LIMIT; "
      "await two'");
  cluster.ok("drover submit --queue short,a,b --time 5m -- true");
  REQUIRE(cluster.comes_to_hold("two.out", "b"));
  CHECK_THAT(cluster.ok("drover jobs 3"), Contains(" a,b "));
  CHECK_THAT(cluster.ok("drover why 3"), Contains("whichever of the queues a, b"));
  cluster.kill("server", SIGKILL);
  cluster.ok("drover up && touch two");
  CHECK(cluster.ended("3").at("queue") == "b");
  CHECK(cluster.ok("cat two.out") == "b 7200");
  cluster.ok("touch one");
  CHECK(cluster.ended("1").at("queue") == "a");
  CHECK(parse_list(cluster.ok("drover jobs --all --queue b --json")).size() == 2);
}

TEST_CASE("a list of queues is refused if it has an unknown one, or none that takes the job") {
  const Cluster cluster(kLimitedQueues);
  CHECK_THAT(cluster.refused("drover submit --queue a,c -- true"), Contains("no queue 'c'"));
  CHECK_THAT(
      cluster.refused("drover submit --queue a,b --constraint 'x|y' -- true"),
      Contains("none of its queues takes the job") && Contains("no node meets the constraint x|y"));
}

TEST_CASE("constraints and a disk's size are judged against the real node") {
  const Cluster cluster;
  cluster.ok("drover run --constraint 'none | (os=linux & cores >= 1)' --disk 1M -- true");
  CHECK_THAT(cluster.refused("drover submit --disk 900T -- true"), Contains("disk>=900T"));
  CHECK_THAT(cluster.refused("drover submit --constraint 'a b' -- true"),
             Contains("cannot be read"));
}

TEST_CASE("any one of several dependencies is enough, and all must fail to skip the job") {
  const Cluster cluster;
  cluster.ok("drover submit --hold -- true; drover submit -- false; drover submit --hold -- true");
  cluster.ok("drover submit --after-ok '1|2|3' -- true; drover submit --after-ok '1|2' -- true");
  REQUIRE(cluster.reaches("2", "failed"));
  CHECK_THAT(cluster.ok("drover why 4"),
             Contains("job 1 to succeed (now held) or job 3 to succeed"));
  cluster.ok("drover release 3 && drover wait 4");
  CHECK(cluster.state("5") == "waiting");
  cluster.ok("drover cancel 1");
  CHECK(cluster.ended("5").at("reason") == "dependency");
}

TEST_CASE("a delay after a start is counted from that start") {
  const Cluster cluster;
  cluster.ok("drover run -- true; drover submit --after-start 1+1h -- true");
  cluster.ok("drover submit --after-start 1+1s -- true");
  CHECK(std::stod(cluster.ended("3").at("started")) >=
        std::stod(cluster.ended("1").at("started")) + 1);
  CHECK_THAT(cluster.ok("drover why 2"), Contains("of the delay after job 1"));
}

TEST_CASE("a waiting job can be given more dependencies, but no cycle") {
  const Cluster cluster;
  cluster.ok(
      "drover submit --hold -- true; drover submit --hold -- false; drover submit --after-ok 1 -- "
      "true");
  CHECK_THAT(cluster.refused("drover alter --after-ok 3 1"), Contains("would wait for itself"));
  cluster.ok("drover alter --after-ok 2 3 && drover release 1 && drover wait 1");
  CHECK(cluster.state("3") == "waiting");
  cluster.ok("drover release 2");
  CHECK(cluster.ended("3").at("reason") == "dependency");
}

TEST_CASE("a job that has not started by its latest start is cancelled") {
  const Cluster cluster;
  cluster.ok("drover submit --hold --start-before 1s -- true");
  CHECK_THAT(cluster.ended("1").at("detail"), Contains("had not started in time"));
}

TEST_CASE("a job is ended with the signal that it chose") {
  const Cluster cluster;
  cluster.ok("drover submit --end-signal USR2 -- sh -c 'touch begun; exec sleep 600'");
  cluster.ok("await begun && drover cancel 1");
  CHECK(cluster.ended("1").at("signal") == "12");
}

TEST_CASE("a dry run gives the verdict of a real submission, and stores nothing") {
  const Cluster cluster("[queues.batch]\nmax_jobs = 1\nmax_time = '1h'\n");
  for (const std::string options : {"--queue none", "--time 2h", "--cores 9999", "--after-ok 99",
                                    "--array 1-2", "--licence x"}) {
    CHECK(cluster.refused("drover submit --dry-run " + options + " -- true") ==
          cluster.refused("drover submit " + options + " -- true"));
    cluster.ok("drover submit --dry-run --offline " + options + " -- true");
  }
  CHECK(cluster.sh("drover submit --dry-run -- true; drover submit --dry-run -- true").err.empty());
  CHECK(cluster.ok("drover submit --hold -- true") == "1");
  CHECK_THAT(Sandbox().sh("drover submit --dry-run --queue none -- true").err,
             Contains("no server answers"));
}

}  // namespace drover::test
