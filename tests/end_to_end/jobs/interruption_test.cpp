#include <catch2/catch.hpp>

#include <csignal>

#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

std::string tiers(const std::string& how) {
  return fmt::format(
      "[queues.batch]\nwhen_preempted = '{}'\n[queues.urgent]\npreempts = ['batch']\n", how);
}

void reboot(const Cluster& cluster) {
  cluster.kill("server", SIGKILL);
  cluster.kill("agent", SIGKILL);
  cluster.ok("drover up");
}

}  // namespace

TEST_CASE("a preempted job is queued again and keeps its output and its retries") {
  const Cluster cluster(tiers("requeue"));
  cluster.ok(
      "drover submit --array 1-2 --cores 2 --output 'out{index}' -- sh -c 'echo try "
      "$DROVER_ATTEMPT; await go'");
  REQUIRE(
      eventually([&] { return cluster.read("out1") + cluster.read("out2") == "try 1\ntry 1\n"; }));
  cluster.ok("drover submit --queue urgent --cores 2 -- await done");
  REQUIRE(cluster.reaches("2", "running"));
  CHECK(cluster.state("1[1]") == "running");
  CHECK_THAT(cluster.ok("drover why '1[2]'"), Contains("Attempt 1 was preempted by job 2"));
  cluster.ok("touch done go && drover wait 1 2");
  CHECK(cluster.read("out2.job-1-2.1") ==
        "try 1\ndrover: job was preempted by job 2, and will run again\n");
  CHECK(cluster.read("out2") == "try 2\n");
}

TEST_CASE("a suspended job stands still through a restart and spends none of its time") {
  const bool is_rerunnable = GENERATE(true, false);
  const Cluster cluster(tiers(is_rerunnable ? "suspend" : "requeue"));
  cluster.ok(fmt::format("drover submit --cores 4 --time 1h {} -- sh -c 'echo $$ > pid; await go'",
                         is_rerunnable ? "" : "--no-rerun"));
  const std::string is_stopped =
      fmt::format("grep -q '^State:.T' /proc/{}/status", cluster.pid_in("pid"));
  cluster.ok("drover submit --queue urgent -- await done");
  REQUIRE(cluster.reaches("2", "running"));
  REQUIRE(eventually([&] { return cluster.sh(is_stopped).status == 0; }));
  const std::string before = parse_object(cluster.ok("drover why --json 1")).at("cause");
  CHECK_THAT(before, Contains("suspended") && Contains("for job 2"));
  reboot(cluster);
  cluster.ok("touch go && drover run --queue urgent -- true && " + is_stopped);
  CHECK(parse_object(cluster.ok("drover why --json 1")).at("cause") == before);
  cluster.ok("touch done && drover wait 1");
  CHECK(cluster.job("1").at("attempts") == "1");
}

TEST_CASE("a suspended job can be cancelled") {
  const Cluster cluster(tiers("suspend"));
  cluster.ok(
      "drover submit --cores 4 -- sh -c 'trap \"touch tidied; exit\" TERM; touch ready; await "
      "never & wait'");
  REQUIRE(eventually([&] { return cluster.exists("ready"); }));
  cluster.ok("drover submit --queue urgent -- await done");
  REQUIRE(cluster.reaches("1", "suspended"));
  cluster.ok("drover cancel 1");
  CHECK(cluster.ended("1").at("state") == "cancelled");
  CHECK(cluster.exists("tidied"));
}

TEST_CASE("a job checkpoints on a signal and resumes from its saved state") {
  const Cluster cluster(tiers("checkpoint"));
  cluster.write("count.sh", R"(#!/bin/bash
#DROVER --cores 4 --checkpoint USR1:85 --output out
step=$(cat state 2>/dev/null || echo 0)
trap 'echo $step > state; exit 85' USR1
while ((step < 3)); do
  echo "step $((++step)) after $DROVER_CHECKPOINTS checkpoints"
  if ((step == 2)); then await never & wait; fi
done
)");
  cluster.ok("drover submit count.sh");
  REQUIRE(eventually([&] { return cluster.read("out").find("step 2") != std::string::npos; }));
  cluster.ok("drover run --queue urgent -- true && drover wait 1");
  CHECK(cluster.read("out") ==
        "step 1 after 0 checkpoints\nstep 2 after 0 checkpoints\ndrover: job saved its state and "
        "made way for job 2\nstep 3 after 1 checkpoints\n");
  CHECK(cluster.job("1").at("checkpoints") == "1");
}

TEST_CASE("a job in its scratch folder resumes from state that it stages both ways") {
  const Cluster cluster;
  cluster.write("job", R"sh(echo x >> state/steps; [ "$(wc -l < state/steps)" = 3 ] || exit 85)sh");
  cluster.ok("mkdir state; drover run --checkpoint USR1:85 --stage-in state --stage-out state job");
  CHECK(cluster.read("state/steps") == "x\nx\nx\n");
}

TEST_CASE("a site's commands checkpoint a job and restart it") {
  const int exit_code = GENERATE(0, 1);
  const Cluster cluster(tiers("checkpoint"));
  cluster.write(
      "save",
      fmt::format("#!/bin/sh\ntr '\\0' ' ' < /proc/$1/cmdline > image-$DROVER_JOB_ID; exit {}\n",
                  exit_code));
  cluster.write("restore", "#!/bin/sh\necho \"restored $(cat image-$DROVER_JOB_ID)for $1\"\n");
  cluster.ok(R"(chmod 755 save restore; drover down
                printf 'checkpoint = "%s"\nrestart = "%s"\n' $PWD/save $PWD/restore >> $DROVER_DIR/host.toml
                drover up && drover submit --cores 4 --output out -- sh -c 'touch ready; await go; :')");
  REQUIRE(eventually([&] { return cluster.exists("ready"); }));
  cluster.ok("drover run --queue urgent -- touch go && drover wait 1");
  CHECK_THAT(cluster.read(exit_code == 0 ? "out" : "out.job-1.1"),
             Contains(exit_code == 0 ? "restored sh -c touch ready; await go; : for sh"
                                     : "checkpoint command failed"));
  CHECK(cluster.job("1").at("checkpoints") == (exit_code == 0 ? "1" : "0"));
}

TEST_CASE("a warning reaches those that listen for it and harms no others") {
  const Cluster cluster;
  cluster.write("job.pbs",
                "#!/bin/bash\n#PBS -l walltime=1:00:02\ntrap 'touch $PBS_O_WORKDIR/go' USR2\nsleep "
                "1000 & wait; kill $!\n");
  cluster.ok(
      "drover submit --warn sigusr2@1h job.pbs && drover submit --time 1h1s --warn 1h -- await go "
      "&& drover wait 1 2");
  CHECK_THAT(cluster.refused("drover submit --warn 5m -- true"), Contains("needs a time limit"));
  CHECK_THAT(cluster.refused("drover submit --time 1m --warn 5m -- true"),
             Contains("before the job starts"));
  CHECK_THAT(cluster.refused("drover submit --time 1m --warn KILL@5s -- true"),
             Contains("USR1, USR2"));
}

TEST_CASE("a job that overruns is queued again with twice the time up to the cap") {
  const Cluster cluster("[queues.batch]\noverrun = 'requeue'\noverrun_cap = 3");
  cluster.ok("drover submit --time 0.4s --output out -- await never");
  const Fields job = cluster.ended("1");
  CHECK(job.at("reason") + " " + job.at("attempts") + " " + job.at("time_limit") ==
        "time_limit 3 1.2");
  cluster.ok("drover submit --time 0.2s --overrun kill -- await never");
  CHECK(cluster.ended("2").at("attempts") == "1");
}

TEST_CASE("an extended job runs on until a promised start needs its room") {
  const Cluster cluster("[queues.batch]\noverrun_cap = 1000\n[queues.short]\nmax_time = '1h'");
  cluster.ok(
      "drover submit --cores 2 --time 1s --overrun extend -- sh -c 'sleep 1.5; touch late; await "
      "never'");
  cluster.ok("drover submit --time 1s --overrun extend -- await go");
  REQUIRE(eventually([&] { return cluster.exists("late"); }));
  cluster.ok("drover run -- true");
  CHECK_THAT(cluster.ok("drover why 1"), Contains("until a promised start needs its room"));
  cluster.ok("drover run --cores 3 -- touch go && drover wait 2");
  CHECK_THAT(cluster.ended("1").at("detail"),
             Contains("time limit") && Contains("job 4 needed its room"));
  CHECK_THAT(cluster.refused("drover submit --queue short --overrun extend -- true"),
             Contains("cannot overrun"));
}

TEST_CASE("an extension ends at its cap") {
  const Cluster cluster("[queues.batch]\noverrun = 'extend'");
  cluster.ok("drover submit --time 1s -- await never");
  CHECK_THAT(cluster.ended("1").at("detail"), Contains("exceeded limit 2"));
}

}  // namespace drover::test
