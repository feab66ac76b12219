#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("an LSF script gets its variables and output names") {
  const Cluster cluster;
  cluster.write("job", R"(#!/bin/bash
#BSUB -J "sweep[1-3]%2" -n 2 -W 1:30
#BSUB -R "span[hosts=1] rusage[mem=100/task]" -o out.%J.%I
echo $PWD $LSB_JOBID $LSB_JOBINDEX $LSB_DJOB_NUMPROC
)");
  CHECK(cluster.ok("bsub < job") == "Job <1> is submitted to default queue <batch>.");
  cluster.ok("bsub -K -w 'done(sweep) && ended(sweep[2])' -oo all 'cat out.1.* | wc -l'");
  CHECK(cluster.read("out.1.2") == cluster.work().string() + " 1 2 2\n");
  CHECK(cluster.read("all") == "3\n");
  CHECK_THAT(cluster.ok("bjobs -a -noheader -J 'sweep[2]'"), Matches("1 .* sweep.2. .*"));
  CHECK(cluster.job("1").at("time_limit") == "5400");
  CHECK(cluster.job("1").at("memory") == "209715200");
  cluster.ok("bsub -H true; bsub -K -w 'done(3) || done(2)' -m \"nowhere $(hostname -s)\" true");
}

TEST_CASE("bjobs and bkill follow a job") {
  const Cluster cluster;
  CHECK(cluster.sh("bjobs").err == "No unfinished job found\n");
  cluster.ok("bsub -K true; bsub -n 4 await go; bsub true");
  REQUIRE(cluster.reaches("2", "running"));
  CHECK(cluster.ok("bjobs -a -w | awk '{ print $1, $3 }' | sort | xargs") ==
        "1 DONE 2 RUN 3 PEND JOBID STAT");
  CHECK(cluster.ok("bkill 3") == "Job <3> is being terminated");
  cluster.ok("bkill 0; drover wait");
  CHECK(cluster.ok("bjobs -noheader 2 3 | awk '{ print $3 }' | xargs") == "EXIT EXIT");
  CHECK(cluster.refused("bjobs 9") == "Job <9> is not found\n");
}

TEST_CASE("no dialect makes a job's name of its arguments") {
  const Cluster cluster;
  cluster.ok(R"(bsub -H sleep 100 secret; bsub -H '/bin/sleep 100 a/secret'; bsub -H KEY=secret env
    bsub -H 'true;secret'; sbatch -H --wrap 'sleep secret'; qsub -h -- /bin/sleep secret
    drover submit --hold -- 'sleep secret'; srun true secret
    printf 'executable = /bin/sleep\narguments = secret\nhold = true\nqueue\n' | drover submit -)");
  CHECK(cluster.ok("drover jobs --all | sort -n | awk 'NR > 1 { print $2 }' | xargs") ==
        "sleep sleep command true wrap STDIN sleep true sleep");
}

TEST_CASE("LSF adds to one file while it replaces the other") {
  const Cluster cluster;
  cluster.ok("for i in 1 2; do bsub -K -oo out -e err \"echo $i; echo $i >&2\"; done");
  CHECK(cluster.read("out") == "2\n");
  CHECK(cluster.read("err") == "1\n2\n");
}

TEST_CASE("bjobs -o prints the fields that it is asked for") {
  const Cluster cluster;
  cluster.ok("bsub -K -J a_long_name -n 2 -g /a/b exit 3; bsub -H -P lab true");
  CHECK(
      cluster.ok(R"(bjobs -a -o "id:-3 stat exit_code name:6 slots proj delimiter='|'" | sort)") ==
      "1|EXIT|3|*_name|2|default\n  2|PSUSP|-|true  "
      "|-|lab\nJOB|STAT|EXIT_CODE|JOB_NA|SLOTS|PROJ_NAME");
  CHECK(cluster.ok("bjobs 2 -noheader -o stat") == "PSUSP");
  CHECK(cluster.ok("LSB_BJOBS_FORMAT=jobid bjobs -a -g /a -noheader") == "1");
  CHECK(cluster.ok("bjobs -json -o 'stat exit_code' 2 | tr -d ' \\n'") ==
        R"({"COMMAND":"bjobs","JOBS":1,"RECORDS":[{"STAT":"PSUSP","EXIT_CODE":""}]})");
  CHECK_THAT(cluster.refused("bjobs -o stats"), Contains("not a valid field name"));
}

TEST_CASE("an LSF job gets its input, its first command, and another run for an exit code") {
  const Cluster cluster;
  cluster.write("in", "text\n");
  cluster.ok(
      "bsub -K -i in -o out -E 'echo first' -Q 'all ~1' 'cat; exit $((DROVER_ATTEMPT % 2 * 7))'");
  CHECK(cluster.read("out") == "first\ntext\nfirst\ntext\n");
}

TEST_CASE("bsub -I connects the job to its own streams") {
  const Cluster cluster;
  CHECK(cluster.ok("echo text | bsub -I 'tr a-z A-Z; echo $LSB_JOBID; exit 3'; echo $?") ==
        "Job <1> is submitted to default queue <batch>.\nTEXT\n1\n3");
  CHECK(cluster.ok("printf '#BSUB -I -o out\\necho late' | bsub >/dev/null; cat out") == "late");
}

TEST_CASE("an LSF job runs in the container that -a names") {
  const Cluster cluster;
  cluster.write("apptainer", R"(#!/bin/sh
echo "$*" >arguments
until [ "$1" = docker://debian:12 ]; do shift; done
shift
INSIDE=yes exec "$@"
)");
  cluster.write("job", R"(#!/bin/bash
#BSUB -a 'docker(debian:12)' -env 'all, LSF_DOCKER_VOLUMES=/a:/b' -outdir runs/%J -o out
echo "$INSIDE" '{it'\''s} %s' ${BASH_VERSION:+bash}; exit 3
)");
  cluster.ok("chmod +x apptainer");
  CHECK(cluster.ok("PATH=$PWD:$PATH bsub -K <job >/dev/null; echo $?") == "3");
  CHECK(cluster.read("runs/1/out") == "yes {it's} %s bash\n");
  CHECK_THAT(cluster.read("arguments"), Contains("--quiet run ") && Contains(" --bind /a:/b "));
  CHECK_THAT(cluster.ok("PATH=$PWD:$PATH bsub -I -a 'docker(debian:12)' 'echo $INSIDE' </dev/null"),
             Contains("yes"));
}

}  // namespace drover::test
