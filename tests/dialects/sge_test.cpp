#include "tests/support/sandbox.hpp"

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
  CHECK_THAT(box.refused(R"(printf '#$ -N a\n#$ -ckpt x\ntrue' | qsub)"), Contains(":2: '-ckpt'"));
  CHECK_THAT(box.sh(R"(printf '#$ -R y\ntrue' | drover submit --dry-run -)").err,
             Contains("-R has no effect"));
  CHECK(box.sh(R"(printf '#$ make all\ntrue' | drover submit --dry-run -)").err.empty());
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

}  // namespace drover::test
