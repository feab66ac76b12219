#include "tests/support/sandbox.hpp"
#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("a Grid Engine script gets its variables and output names") {
  const Cluster cluster;
  cluster.write("job", R"(#!/bin/bash
#$ -N sweep -cwd -t 2-6:2 -tc 1
#$ -pe smp 2 -l h_rt=1::,h_vmem=1G # for each slot
echo $PWD $JOB_ID $JOB_NAME $SGE_TASK_ID $NSLOTS; echo error >&2
)");
  cluster.write("merge",
                "#$ -hold_jid sweep -j y -o $JOB_NAME.$JOB_ID.log\necho $PWD $SGE_TASK_ID $(ls "
                "$SGE_O_WORKDIR/sweep.o* | wc -l)\n");
  const std::string way = GENERATE("qsub", "drover submit");
  cluster.ok(way + " job && " + way + " merge && drover wait 1 2");
  CHECK(cluster.read("sweep.o1.4") == cluster.work().string() + " 1 sweep 4 2\n");
  CHECK(cluster.read("sweep.e1.4") == "error\n");
  CHECK(cluster.read("../home/merge.2.log") == cluster.home().string() + " undefined 3\n");
  CHECK(cluster.job("1").at("memory") == "2147483648");
  CHECK(cluster.job("1").at("time_limit") == "3600");
}

TEST_CASE("Grid Engine's other options are refused or draw a warning") {
  const Sandbox box;
  CHECK_THAT(box.refused(R"(printf '#$ -N a\n#$ -jsv x\ntrue' | qsub)"), Contains(":2: -jsv: "));
  CHECK_THAT(box.sh(R"(printf '#$ -R y\ntrue' | drover submit --dry-run -)").err,
             Contains("-R has no effect"));
  CHECK_THAT(box.ok(R"(printf '#$ make all\ntrue' | drover submit --dry-run - 2>&1)"),
             !Contains("warning"));
}

TEST_CASE("Grid Engine's directives count below the first command") {
  const Cluster cluster;
  cluster.write("job", R"(#!/bin/bash
set -e
#$ -t 1-3 -cwd -l h_stack=4M
#$HOME/commented 'out
  #$ -N indented
echo $SGE_TASK_ID $(ulimit -s) $PWD
)");
  cluster.ok(GENERATE("qsub job; drover wait 1", "drover run job"));
  CHECK(cluster.read("job.o1.3") == "3 4096 " + cluster.work().string() + "\n");
  cluster.write("writer", "#!/bin/sh\ncat > inner <<'END'\n#$ -t 1-3\nEND\n");
  CHECK(parse_object(cluster.ok("drover submit --dry-run --json writer")).at("array_size") ==
        "null");
}

TEST_CASE("a Grid Engine job that exits with 100 keeps its successors from running") {
  const Cluster cluster;
  const auto submit = [&](const std::string& options, const std::string& body) {
    cluster.write("job", fmt::format("#$ -cwd {}\n{}\n", options, body));
    return cluster.ok("drover submit job");
  };
  submit("-N halts", "await go; exit 100");
  submit("-N fails", "await go; exit 1");
  const std::string child = submit("-hold_jid 1", "true");
  const std::string grandchild = submit("-hold_jid " + child, "true");
  const std::string after_failure = submit("-hold_jid fails", "true");
  cluster.ok("touch go");
  CHECK(cluster.ended(child).at("attempts") == "0");
  CHECK(cluster.ended(grandchild).at("attempts") == "0");
  CHECK(cluster.ended(after_failure).at("state") == "succeeded");
  CHECK(cluster.ended(submit("-hold_jid halts", "true")).at("attempts") == "0");
  submit("-N halts", "true");
  CHECK(cluster.ended(submit("-hold_jid halts", "true")).at("state") == "succeeded");
}

TEST_CASE("a Grid Engine job that exits with 99 runs again") {
  const Cluster cluster;
  cluster.write("job", "#$ -cwd -o out\necho $RESTARTED\n[ $RESTARTED = 1 ] || exit 99\n");
  cluster.ok("qsub job; drover wait 1");
  CHECK(cluster.read("out") == "0\n1\n");
}

TEST_CASE("qsub reads a command line as Grid Engine's only if it cannot be Torque's") {
  const Cluster cluster;
  cluster.write("plain", "true\n");
  cluster.write("own", "#$ -N own\ntrue\n");
  cluster.ok("mkdir d");
  for (const char* line : {"-cwd plain", "-wd d plain", "-j y plain", "-l h_rt=60 plain",
                           "-b y true", "-o '$JOB_ID' plain", "own argument", "own --flag"}) {
    INFO(line);
    CHECK_THAT(cluster.ok(std::string("qsub -h ") + line), Matches("Your job .* submitted"));
  }
  for (const char* line : {"plain", "-wd plain", "-j oe own", "-N -cwd plain", "-b 5 plain",
                           "-w d plain", "-l walltime=60 own", "own -N other", "-Vjoe plain"}) {
    INFO(line);
    CHECK_THAT(cluster.ok(std::string("qsub -h ") + line), Matches(R"(\d+\..+)"));
  }
  CHECK_THAT(cluster.sh("qsub -h -o out own").err, Contains("set DROVER_QSUB=gridengine"));
  CHECK_THAT(cluster.ok("DROVER_QSUB=gridengine qsub -h plain"), Contains("Your job"));
  CHECK_THAT(cluster.refused("qsub -cwd -W umask=022 plain"), Contains("'-W'"));
}

TEST_CASE("Grid Engine's qsub waits for a job whose login shell reads its script") {
  const Cluster cluster;
  cluster.write("../home/.profile", "greet() { echo hello; }\n");
  cluster.write("job",
                "#!/bin/sh\ngreet; echo \"$1\"; cut -d' ' -f2,4 $PE_HOSTFILE; wc -l "
                "<$TMPDIR/machines; exit 3\n");
  const auto result = cluster.sh("qsub -cwd -terse -sync y -pe mpi 2 -o out job 'a  $b'; echo $?");
  CHECK(result.out == "1\n3\n");
  CHECK(result.err == "Job 1 exited with exit code 3.\n");
  CHECK(cluster.read("out") == "hello\na  $b\n2 UNDEFINED\n2\n");
}

TEST_CASE("a Grid Engine job on several nodes finds them in PE_HOSTFILE") {
  NEEDS_SITE();
  const Site site(3);
  site.write("job",
             "cat $PE_HOSTFILE; xargs <$TMPDIR/machines; echo $NHOSTS; qstat -j $JOB_ID | grep -c "
             "^usage\n");
  site.as_ann("qsub -cwd -sync y -o out -pe mpi 6 -l 'h=!n1' job");
  CHECK(site.read("out") ==
        "n2 4 batch@n2 UNDEFINED\nn3 2 batch@n3 UNDEFINED\nn2 n2 n2 n2 n3 n3\n2\n1\n");
  CHECK_THAT(site.refused(site.at("login", "ann", "qstat -j 1")), Contains("do not exist"));
}

TEST_CASE("qdel, qhold and qrls take Grid Engine's names for members") {
  const Cluster cluster;
  cluster.ok("qsub -cwd -h -t 1-6 -b y true; qsub -cwd -h -b y true");
  cluster.ok("qdel 1.2 1.4-6:2 && qrls 1.1");
  CHECK(cluster.ended("1[1]").at("state") == "succeeded");
  for (const std::string member : {"1[2]", "1[4]", "1[6]"}) {
    CHECK(cluster.ended(member).at("state") == "cancelled");
  }
  CHECK_FALSE(cluster.refused("qdel 1.9").empty());
  CHECK_FALSE(cluster.refused("qdel 2.1").empty());
  CHECK_FALSE(cluster.refused("qdel -t 5 1.3").empty());
  for (const std::string job : {"1[3]", "1[5]", "2"}) {
    CHECK(cluster.reaches(job, "held"));
  }
}

}  // namespace drover::test
