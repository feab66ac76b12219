#include "tests/support/site.hpp"
#include "tests/support/terminal.hpp"

namespace drover::test {

TEST_CASE("qsub -I gives a terminal on a node with resizing and Ctrl-C and the exit code") {
  NEEDS_SITE();
  const Site site(1);
  Terminal terminal(site, "trap : INT; before=$(stty -g); " +
                              site.at("login", "ann", "qsub -I -l walltime=600") +
                              "; status=$?; [ $(stty -g) = $before ] && exit $status");
  REQUIRE(terminal.shows("qsub: waiting for job 1.head to start"));
  REQUIRE(terminal.shows("qsub: job 1.head ready"));
  terminal.type(
      "echo $(hostname) $(id -un) $PBS_ENVIRONMENT $TERM $(stty size) $(stat -c %U $(tty))\r");
  CHECK(terminal.shows("n1 ann PBS_INTERACTIVE xterm 24 80 ann"));
  terminal.resize(50, 132);
  terminal.type(
      "until [ \"$(stty size)\" = '50 132' ]; do :; done; sh -c 'echo resized $((1 + 1)); exec "
      "sleep 999'\r");
  CHECK(terminal.shows("resized 2"));
  terminal.type("\x03");
  CHECK(terminal.shows("$ "));
  site.kill("head", "server");
  terminal.type("echo sleep ended with $?; exit 42\r");
  site.ok(site.at("head", "drover", "drover up"));
  CHECK(terminal.shows("sleep ended with 130"));
  CHECK(terminal.shows("qsub: job 1.head completed"));
  CHECK(terminal.exit_code() == 42);
  CHECK(site.job("1").at("exit_code") == "42");
}

TEST_CASE("an interactive job with no terminal gets pipes") {
  const Cluster cluster;
  const Ran ran = cluster.sh("seq 100000 | drover shell -- sh -c 'wc -l; echo aside >&2; exit 3'");
  CHECK(ran.status == 3);
  CHECK(ran.out == "100000\n");
  CHECK(ran.err == "aside\n");
  CHECK_THAT(cluster.ok("qsub -I -x 'echo $PBS_ENVIRONMENT'"), Contains("\nPBS_INTERACTIVE\n"));
  CHECK_THAT(cluster.refused("qsub -I"), Contains("must be a terminal"));
  CHECK_THAT(cluster.refused("drover shell --array 1-2"), Contains("cannot be an array"));
  CHECK_THAT(cluster.refused("drover shell --time 1s -- sleep 100"), Contains("time limit"));
}

TEST_CASE("an interactive job goes when its client does whether it is running or queued") {
  const Cluster cluster;
  std::optional<Terminal> running(
      std::in_place, cluster, "exec drover shell --cores 4 -- sh -c 'echo $$ > pid; sleep 999'");
  const pid_t job = cluster.pid_in("pid");
  Terminal queued(cluster, "exec drover shell");
  REQUIRE(queued.shows("waiting for job 2"));
  queued.type("\x03");
  CHECK(queued.exit_code() == 130);
  CHECK(cluster.ended("2").at("attempts") == "0");
  running.reset();
  CHECK(cluster.ended("1").at("state") == "cancelled");
  CHECK_FALSE(is_alive(job));
}

TEST_CASE("an interactive job ends when its client's host dies") {
  NEEDS_SITE();
  Site site(1, "submit_host_patience = 2");
  const Terminal terminal(
      site, site.at("login", "ann", "drover shell -- sh -c 'touch started; sleep 999'"));
  REQUIRE(site.appears("started"));
  site.power_off("login");
  CHECK(site.sh(site.at("head", "ann", "drover wait 1")).status == 1);
  CHECK(site.as_root("n1", "pgrep -cu ann; true") == "0");
}

TEST_CASE("an interactive job whose output could not all come through is no success") {
  NEEDS_SITE();
  const Site site(1, "submit_host_patience = 1");
  Terminal terminal(
      site, site.at("login", "ann", "drover shell -- sh -c 'echo one; await go; echo two'"));
  REQUIRE(terminal.shows("one"));
  site.as_root("login", "drover down; touch go");
  CHECK(site.sh(site.at("head", "ann", "drover wait 1")).status == 1);
  site.as_root("login", "drover up");
  CHECK(terminal.shows("may be missing"));
  CHECK(terminal.exit_code() == 129);
}

}  // namespace drover::test
