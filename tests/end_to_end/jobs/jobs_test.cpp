#include <csignal>

#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("a script runs where it was submitted with its arguments and environment") {
  const Cluster cluster;
  cluster.write("sub dir/job.sh",
                "#!/bin/sh\nprintf '%s|' \"$@\" \"$KEPT\" \"$ADDED\" \"${PWD##*/}\" $DROVER_JOB_ID "
                "$DROVER_CORES $(umask)\necho err >&2\n");
  CHECK(
      cluster.ok(
          R"(cd 'sub dir' && umask 027 && KEPT=$'a,b\n\xff' drover submit --cores 2 --env ADDED=x=y job.sh 'one two' -- -3)") ==
      "1");
  const Fields job = cluster.ended("1");
  CHECK(job.at("state") == "succeeded");
  CHECK(job.at("name") == "job.sh");
  CHECK(job.at("exit_code") == "0");
  CHECK(cluster.read("sub dir/job.sh-1.out") == "one two|-3|a,b\n\xff|x=y|sub dir|1|2|0027|err\n");
}

TEST_CASE("a script is copied at submission and needs no interpreter line") {
  const Cluster cluster;
  cluster.ok("echo 'echo first' > job && drover submit --hold job && echo 'echo second' > job");
  cluster.ok("drover release 1 && drover wait 1");
  CHECK(cluster.ok("drover logs 1") == "first");
}

TEST_CASE("a job inherits no descriptor or signal setting from the daemons") {
  const Cluster cluster;
  cluster.ok(
      "drover submit -- ls /proc/self/fd && drover submit -- grep -E 'Sig(Blk|Ign)' "
      "/proc/self/status");
  cluster.ok("SECRET=1 drover submit --clean-env -- env && drover wait 1 2 3");
  CHECK(cluster.ok("drover logs 1") == "0\n1\n2\n3");  // ls opens the last one.
  CHECK_THAT(cluster.ok("drover logs 2"), Matches(R"(SigBlk:\s+0+\s+SigIgn:\s+0+)"));
  CHECK_THAT(cluster.ok("drover logs 3"),
             Contains("HOME=") && !Contains("SECRET") && !Contains("TERM"));
}

TEST_CASE("output goes to the files asked for") {
  const Cluster cluster;
  cluster.write("old.txt", "stale text from before\n");
  cluster.ok(
      "mkdir logs && drover submit --name a/b --output old.txt --error logs -- sh -c 'echo out; "
      "echo err >&2'");
  cluster.ok("drover submit --dir logs --output '{name}.{job}' -- pwd && drover wait 1 2");
  CHECK(cluster.read("old.txt") == "out\n");
  CHECK(cluster.read("logs/a_b-1.err") == "err\n");
  CHECK_THAT(cluster.read("pwd.2"), EndsWith("/logs\n"));
}

TEST_CASE("history keeps how a job ended and what it used") {
  const Cluster cluster;
  cluster.ok(
      R"(drover submit -- awk 'BEGIN { s = "x"; while (length(s) < 3e7) s = s s; for (i = 0; i < 2e6; i++); exit 42 }')");
  cluster.ok("drover submit -- sh -c 'kill -SEGV $$'");
  cluster.ok("drover wait; drover down; drover up");
  const Fields exited = cluster.job("1");
  CHECK(exited.at("state") == "failed");
  CHECK(exited.at("reason") == "exited");
  CHECK(exited.at("exit_code") == "42");
  CHECK(std::stod(exited.at("cpu_time")) > 0);
  CHECK(std::stod(exited.at("peak_memory")) > 3e7);
  CHECK(std::stod(exited.at("submitted")) <= std::stod(exited.at("started")));
  CHECK(std::stod(exited.at("started")) < std::stod(exited.at("ended")));
  CHECK(cluster.job("2").at("signal") == "11");
  CHECK(cluster.job("2").at("exit_code") == "139");
}

TEST_CASE("a job that cannot start says why") {
  const Cluster cluster;
  cluster.write("job", "#!/no/such/python -u\n");
  cluster.ok(
      "drover submit -- no-such-program; drover submit job; drover submit --hold --output gone/out "
      "-- true; touch gone; drover release 3");
  cluster.ok(
      "mkdir brief && drover submit --hold --dir brief -- true && rmdir brief && drover release 4");
  CHECK(cluster.ended("1").at("exit_code") == "127");
  CHECK_THAT(cluster.ok("drover logs 1"), Contains("cannot run 'no-such-program'"));
  CHECK_THAT(cluster.ended("2").at("detail"), Contains("'/no/such/python'"));
  CHECK_THAT(cluster.ended("3").at("detail"), Contains("output file") && Contains("gone/out"));
  CHECK(cluster.ended("4").at("reason") == "bad_directory");
}

TEST_CASE("cancelling sends TERM and then KILL to every process of the job") {
  const Cluster cluster;
  cluster.write("job", R"(#!/bin/sh
(setsid env -i /bin/sh -c 'trap "echo term >> seen" TERM; echo $$ > escaped; while :; do sleep 0.02; done' &)
await never
)");
  cluster.ok("drover submit --grace 1h job");
  const pid_t escaped = cluster.pid_in("escaped");
  cluster.ok("drover cancel 1");
  REQUIRE(eventually([&] { return cluster.read("seen") == "term\n"; }));
  CHECK(cluster.state("1") == "exiting");
  CHECK(is_alive(escaped));

  cluster.ok("qdel -W 0 1");
  const Fields job = cluster.ended("1");
  CHECK(job.at("state") == "cancelled");
  CHECK(job.at("signal") == "15");
  CHECK_FALSE(is_alive(escaped));
}

TEST_CASE("a job is stopped at its time limit and killed after its grace") {
  const Cluster cluster;
  cluster.ok("drover submit --time 0.2s -- sleep 600");
  cluster.ok("drover submit --time 2s --grace 0.2s -- env --ignore-signal=TERM sleep 600");
  CHECK(cluster.ended("1").at("reason") == "time_limit");
  CHECK(cluster.job("1").at("signal") == "15");
  CHECK(cluster.ended("2").at("signal") == "9");
  CHECK_THAT(cluster.ok("drover logs 2"), Contains("job killed: walltime"));
}

TEST_CASE("a job is stopped when its processes together pass its memory") {
  const Cluster cluster;
  cluster.write("job", R"(#!/bin/sh
for i in 1 2 3 4; do
  awk 'BEGIN { s = "x"; while (length(s) < 3e7) s = s s; system("sleep 600") }' &
done
wait
)");
  cluster.ok("drover submit --mem 100M job");
  const Fields job = cluster.ended("1");
  CHECK(job.at("reason") == "memory_limit");
  CHECK(std::stod(job.at("peak_memory")) > 100 * 1024 * 1024);
}

TEST_CASE("what a job leaves in the background ends with it") {
  const Cluster cluster;
  cluster.ok("drover submit -- sh -c 'setsid sleep 600 & echo $! > pid'");
  CHECK(cluster.ended("1").at("state") == "succeeded");
  CHECK_FALSE(is_alive(cluster.pid_in("pid")));
  CHECK_THAT(cluster.ok("drover logs 1"), Contains("stopping what the script left running"));
}

TEST_CASE("a failed job is retried and keeps the output of each attempt") {
  const Cluster cluster;
  cluster.ok(
      "drover submit --retries 5 -- sh -c 'echo try $DROVER_ATTEMPT; [ $DROVER_ATTEMPT = 3 ]'");
  cluster.ok("drover submit --retries 1 -- false");
  CHECK(cluster.ended("1").at("state") == "succeeded");
  CHECK(cluster.ok("drover logs 1") == "try 3");
  CHECK(cluster.ok("cat sh-1.out.job-1.1 sh-1.out.job-1.2") == "try 1\ntry 2");
  CHECK(cluster.ended("2").at("state") == "failed");
  CHECK(cluster.job("2").at("attempts") == "2");
}

TEST_CASE("a job waits for its release and its start time") {
  const Cluster cluster;
  cluster.ok(
      "drover submit --hold --start-after 1s -- true && drover submit --start-after '2100-01-01 "
      "08:00' -- true");
  CHECK(cluster.state("1") == "held");
  CHECK(cluster.state("2") == "waiting");
  CHECK_THAT(cluster.ok("drover why 2"), Contains("Expected start: 2100-01-01 08:00:00"));
  cluster.ok("drover release 1");
  const Fields job = cluster.ended("1");
  CHECK(std::stod(job.at("started")) >= std::stod(job.at("start_after")));
  CHECK_THAT(cluster.refused("drover hold 1"), Contains("already ended"));
  CHECK_THAT(cluster.refused("drover cancel 99"), Contains("there is no job 99"));
}

TEST_CASE("running jobs outlive the agent") {
  const Cluster cluster;
  cluster.ok("drover submit -- sh -c 'echo $$ > early; await go; exit 7'");
  cluster.ok("drover submit -- sh -c 'echo $$ > late; await never'");
  const pid_t early = cluster.pid_in("early");
  const pid_t late = cluster.pid_in("late");
  cluster.kill("agent", SIGKILL);
  REQUIRE(eventually(
      [&] { return parse_list(cluster.ok("drover nodes --json")).at(0).at("state") == "down"; }));
  cluster.write("go", "");
  REQUIRE(eventually([&] { return !is_alive(early); }));

  cluster.ok("drover up");
  CHECK(cluster.ended("1").at("exit_code") == "7");
  CHECK(is_alive(late));
  cluster.ok("drover cancel 2");
  CHECK(cluster.ended("2").at("attempts") == "1");
  CHECK_FALSE(is_alive(late));
}

TEST_CASE("a job whose supervisor dies is killed and runs again unless it may not") {
  const Cluster cluster;
  cluster.write("job", R"(#!/bin/sh
[ $DROVER_ATTEMPT = 1 ] || exit 0
setsid sleep 600 &
echo $! > child-$DROVER_JOB_ID
echo $PPID > supervisor-$DROVER_JOB_ID
wait
)");
  cluster.ok("drover submit job && drover submit --no-rerun job");
  for (const std::string id : {"1", "2"}) {
    ::kill(cluster.pid_in("supervisor-" + id), SIGKILL);
    CHECK(cluster.ended(id).at("reason") == (id == "1" ? "exited" : "lost"));
    CHECK_FALSE(is_alive(cluster.pid_in("child-" + id)));
  }
  CHECK(cluster.job("1").at("attempts") == "2");
}

TEST_CASE("jobs of one submission that reach a file through links keep each other's output") {
  const Cluster cluster;
  cluster.ok("mkdir real; ln -s real alias; ln -s real/out link");
  cluster.write("jobs", R"({"command":["echo","1"],"output":"link"}
                           {"command":["echo","2"],"output":"alias/out"}
                           {"command":["echo","3"],"output":"real/out"})");
  // In the first round the link's target is yet to be made.
  for (int round = 0; round < 2; ++round) {
    cluster.ok("drover run --chain --from jobs");
    CHECK(cluster.read("real/out") == "1\n2\n3\n");
  }
  cluster.write("jobs", R"({"command":["true"],"stage_out":"a:real/a"}
                           {"command":["true"],"stage_out":"a:alias/a"})");
  CHECK_THAT(cluster.refused("drover submit --from jobs"), Contains("stages out to"));
}

TEST_CASE("a variable that Drover sets is refused if it is given and replaced if it is inherited") {
  const Cluster cluster;
  cluster.write("job", "#!/bin/sh\necho $DROVER_CORES $DROVER_OTHER\n");
  cluster.write("job.sub", "executable = job\nenvironment = DROVER_CORES=9\nqueue\n");
  for (const std::string command :
       {"drover submit --env DROVER_CORES=9 job", "qsub -v DROVER_CORES=9 job",
        "sbatch --export=ALL,DROVER_CORES=9 job", "chmod +x job; drover submit job.sub"}) {
    CHECK_THAT(cluster.refused(command), Contains("Drover sets DROVER_CORES"));
  }
  CHECK_THAT(cluster.refused("drover submit --env DROVER_MARK=x job"), Contains("DROVER_MARK"));
  cluster.ok("DROVER_CORES=9 drover run --env DROVER_OTHER=x --output out job");
  CHECK(cluster.read("out") == "1 x\n");
}

}  // namespace drover::test
