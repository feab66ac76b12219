// Torque's and Moab's less usual requests, through the real programs.

#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("a host list and tpn decide the node file") {
  NEEDS_SITE();
  const Site site(3);
  site.write("job", "echo $(sort $PBS_NODEFILE)\n");
  site.as_ann(R"(qsub -l hostlist=n1+n3 job
    qsub -l procs=4,tpn=2,excludenodes=n1 job
    qsub -l procs=3,hostlist=n[2-3] job
    drover wait)");
  CHECK(site.read("job.o1") == "n1 n3\n");
  CHECK(site.read("job.o2") == "n2 n2 n3 n3\n");
  CHECK_THAT(site.read("job.o3"), Matches("n2 n[23] n3\n"));
}

TEST_CASE("a job with wd, a word resource and jobfs runs where it was submitted") {
  const Sandbox box;
  box.write(box.cluster() / "host.toml", R"(properties = ["model=ivy", "big"])");
  box.ok("drover up --slots 2");
  box.write("job", R"(#PBS -l wd,ncpus=2,jobfs=1mb,model=ivy,partition=big
echo $PWD $PBS_NCPUS $ENVIRONMENT; [ "$PBS_JOBFS" -ef "$TMPDIR" ]
)");
  box.ok("qsub -W block=true job");
  CHECK(box.read("job.o1") == box.work().string() + " 2 BATCH\n");
  CHECK_THAT(box.sh("qsub -l model=sky job").err, Contains("model=sky"));
}

TEST_CASE("a job with on:N waits for the jobs that name it with before*") {
  const Cluster cluster;
  cluster.ok(R"(echo 'cat $PBS_O_WORKDIR/order' | qsub -N last -W depend=on:2
    echo 'echo a >> $PBS_O_WORKDIR/order' | qsub -W depend=beforeok:1 -W block=true)");
  CHECK_THAT(cluster.ok("qstat -f -1 1"),
             Contains("job_state = H") && Contains("depend = on:1,afterok:2"));
  cluster.ok("echo 'echo b >> $PBS_O_WORKDIR/order; exit 1' | qsub -h -W depend=beforenotok:1");

  const Ran extra = cluster.sh("echo true | qsub -W depend=beforeany:1");
  CHECK(extra.status == 208);
  CHECK_THAT(extra.err, Contains("expects no more jobs"));

  cluster.ok("qrls 3; drover wait 1");
  CHECK(cluster.read("last.o1") == "a\nb\n");
}

TEST_CASE("qalter replaces a job's dependencies") {
  const Cluster cluster;
  cluster.ok(R"(echo true | qsub -h; echo true | qsub; echo true | qsub -W depend=afterok:1
    qalter -W depend=afterok:2 3; drover wait 3)");
  CHECK(cluster.job("1").at("state") == "held");
}

TEST_CASE("a job's own prologue and epilogue write to its output") {
  const Cluster cluster;
  cluster.write("before", "#!/bin/sh\necho before $4\nexit $CODE\n");
  cluster.write("after", "#!/bin/sh\necho after $4 ${10}\n");
  cluster.write("job", "#PBS -j oe -l prologue=before,epilogue=after\necho job; exit 3\n");
  cluster.ok(R"(chmod +x before after; echo stale > job.o1
    qsub -v CODE=0 job; qsub -v CODE=1 job; qsub -l prologue=missing job; drover wait || true)");
  CHECK(cluster.read("job.o1") == "before job\njob\nafter job 3\n");
  CHECK_THAT(cluster.read("job.o2"), StartsWith("before job\n=>> PBS: the job's prologue"));
  CHECK(cluster.job("2").at("reason") == "prologue");
  CHECK_THAT(cluster.read("job.o3"), StartsWith("job\nafter job 3\n") && Contains("missing"));
}

}  // namespace drover::test
