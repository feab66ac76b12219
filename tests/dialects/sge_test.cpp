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
  CHECK_THAT(box.sh(R"(printf 'true\n#$ -cwd' | drover submit --dry-run -)").err,
             Contains("below the first command"));
  CHECK(box.sh(R"(printf '#$ make all\ntrue' | drover submit --dry-run -)").err.empty());
}

}  // namespace drover::test
