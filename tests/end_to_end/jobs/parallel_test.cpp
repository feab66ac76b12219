#include <algorithm>

#include "core/base/text.hpp"
#include "os/host.hpp"
#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("a parallel job gets all its nodes or none and pbsdsh reaches each slot") {
  NEEDS_SITE();
  const Site site(3);
  site.as_ann(
      "drover submit --property n3 --cores 4 -- sh -c 'touch started; await go'; await started");
  site.write("job.pbs", R"(#PBS -l nodes=2:ppn=2+n3 -j oe -o out
echo $PBS_NP $PBS_NUM_NODES $PBS_NUM_PPN $(cat $PBS_NODEFILE)
export WORD="two words"
pbsdsh sh -c 'echo $PBS_VNODENUM $PBS_NODENUM $(hostname) $(id -un) $PWD $WORD $(ls -d $TMPDIR | wc -l)' | sort
pbsdsh -u -s hostname; pbsdsh -n 2 hostname; pbsdsh -c 1 hostname
pbsdsh -h n3 sh -c 'exit 7'; echo status $?
pbsdsh -h login true; drover-rsh login true
seq 300000 | drover-rsh n2 cat | cksum; seq 300000 | cksum)");
  site.as_ann("qsub job.pbs");
  CHECK_THAT(site.as_ann("drover why 2"), Contains("queued"));
  CHECK(site.node("n1").at("jobs") == "0");
  site.as_ann("touch go; drover wait 2");
  const std::string sum = site.ok("seq 300000 | cksum") + "\n";
  CHECK(site.read("out") == R"(5 3 2 n1 n1 n2 n2 n3
0 0 n1 ann /home/ann two words 1
1 0 n1 ann /home/ann two words 1
2 1 n2 ann /home/ann two words 1
3 1 n2 ann /home/ann two words 1
4 2 n3 ann /home/ann two words 1
n1
n2
n3
n2
n1
pbsdsh: task 4 exit status 7
status 7
pbsdsh: 'login' is not one of this job's nodes
drover-rsh: 'login' is not one of this job's nodes; $DROVER_NODE_FILE lists them
)" + sum + sum);
  CHECK_THAT(site.as_ann("qstat -f 2"), Contains("exec_host = n1/0-1+n2/0-1+n3/0"));
  CHECK_THAT(site.refused(site.at("login", "ann", "drover submit --nodes 4 -- true")),
             Contains("only 3 of the nodes"));
  for (const auto& [request, nodes] : {std::pair("procs=6", "n1 n1 n1 n1 n2 n2"),
                                       {"select=3:ncpus=2:mpiprocs=1", "n1 n1 n2"},
                                       {"select=2:ncpus=1,place=scatter", "n1 n2"}}) {
    site.as_ann(
        fmt::format("drover wait $(echo 'xargs < $PBS_NODEFILE' | qsub -o out -l {})", request));
    CHECK(site.read("out") == std::string(nodes) + "\n");
  }
}

TEST_CASE("a parallel job's script starts only once every node's prologue has passed") {
  NEEDS_SITE();
  Site site(1);
  site.write(site.file_on("n1", "/../../bin/refuse"), "#!/bin/sh\nexit 2");
  site.add_node("n2", "prologue = \"/mnt/bin/refuse\"");
  site.as_ann("drover submit --nodes 2 --no-rerun -- sh -c 'uniq $DROVER_NODE_FILE >> ran'");
  REQUIRE(site.node_reaches("n2", "drained"));
  CHECK_FALSE(site.exists("ran"));
  site.add_node("n3");
  CHECK(site.ended("1").at("state") == "succeeded");
  CHECK(site.read("ran") == "n1\nn3\n");
}

TEST_CASE("a plain mpirun spans the nodes with ranks that are contained and accounted and killed") {
  NEEDS_SITE();
  const std::string kind = GENERATE("openmpi", "mpich");
  CAPTURE(kind);
  Site site(1, "", "gpus = [\"t4\"]");
  if (site.sh(fmt::format("type mpicc.{0} mpirun.{0}", kind)).status != 0) {
    skip(kind + " is not installed");
    return;
  }
  site.add_node("n2", R"(gpus = ["v100", "t4"])");
  site.ok(fmt::format("mpicc.{} -o ranks '{}/support/mpi_ranks.c'", kind, DROVER_TEST_SOURCES));
  // They are cancelled, since MPICH 4.0's MPI_Finalize over TCP now and then hangs by itself.
  site.write(
      "job.pbs",
      fmt::format("#PBS -l nodes=2:ppn=2,gres=gpus:2 -o out\ncd $PBS_O_WORKDIR; mpirun.{} ./ranks",
                  kind));
  site.as_ann("drover submit --gpus t4 job.pbs");
  REQUIRE(eventually([&] { return std::ranges::count(site.read("out"), '\n') == 4; }));
  CHECK(site.ok("sort out") ==
        "rank 0 on n1: sum 6, scratch there, gpu 0\nrank 1 on n1: sum 6, scratch there, gpu 0\n"
        "rank 2 on n2: sum 6, scratch there, gpu 1\nrank 3 on n2: sum 6, scratch there, gpu 1");
  const std::string ranks = "pgrep -cx ranks; true";
  CHECK(site.as_root("n2", ranks) == "2");
  if (site.has_cgroups()) {
    CHECK_THAT(site.as_root("n2", "cat /proc/$(pgrep -nx ranks)/cgroup"),
               Contains("0::/drover-n2/1.1-"));
  }
  site.as_ann("qdel 1");
  CHECK(site.ended("1").at("state") == "cancelled");
  CHECK(site.as_root("n1", ranks) + site.as_root("n2", ranks) == "00");
  CHECK(std::stod(site.job("1").at("cpu_time")) >= 1.0);

  for (const auto& [request, hosts] :
       {std::pair("--nodes 2 --scratch", "n1 n2"), {"--cores 1", "n1"}}) {
    site.as_ann(fmt::format("drover run {} --output hosts --error errors -- mpirun.{} hostname",
                            request, kind));
    CHECK(site.ok("sort hosts | xargs") == hosts);
  }
}

// scripts/test-mpi installs these two.
TEST_CASE("the mpirun of Open MPI 5 and of Intel MPI spans the nodes in every dialect", "[mpi]") {
  NEEDS_SITE();
  const std::string kind = GENERATE("openmpi", "intel");
  CAPTURE(kind);
  const auto folder = os::variable("DROVER_TEST_MPI");
  if (!folder) {
    skip("DROVER_TEST_MPI is not set; run scripts/test-mpi");
    return;
  }
  const Site site(3);
  const std::string prefix = shell_word(*folder + "/" + kind);
  // Intel's package has no headers, but its library has MPICH's binary interface.
  site.ok(fmt::format(
      "cc -o ranks '{1}/support/mpi_ranks.c' -Wl,-rpath,{0}/lib {2}", prefix, DROVER_TEST_SOURCES,
      kind == "intel" ? fmt::format("$(pkg-config --cflags mpich) {}/lib/libmpi.so.12", prefix)
                      : fmt::format("-I{0}/include {0}/lib/libmpi.so", prefix)));
  const std::string start = fmt::format(
      "#!/bin/bash\ncd {1}; CONDA_PREFIX={0}; PATH={0}/bin:$PATH\n"
      "for file in {0}/etc/conda/activate.d/*mpi*.sh; do . $file >/dev/null; done\n",
      prefix, site.work().string());

  site.write("sum", start + "mpirun ./ranks");
  site.as_ann("sbatch -N 2 --ntasks-per-node 2 -o out -e errors sum");
  const bool have_all_spoken = eventually([&] {
    return std::ranges::count(site.read("out"), '\n') == 4 || site.job("1").at("state") == "failed";
  });
  INFO(site.read("errors"));
  REQUIRE(have_all_spoken);
  CHECK(site.ok("sort out | cut -d, -f1,2") ==
        "rank 0 on n1: sum 6, scratch there\nrank 1 on n1: sum 6, scratch there\n"
        "rank 2 on n2: sum 6, scratch there\nrank 3 on n2: sum 6, scratch there");
  site.as_ann("scancel 1; drover wait");
  CHECK(site.as_root("n2", "pgrep -cx ranks; true") == "0");

  site.write("where", start + "mpirun hostname 2>errors | sort | xargs");
  for (const char* submission :
       {"drover submit --nodes 3 --output hosts where", "sbatch -N 3 -o hosts where",
        "qsub -l nodes=3 -j oe -o hosts where", "bsub -n 3 -R 'span[ptile=1]' -oo hosts ./where"}) {
    CAPTURE(submission);
    site.as_ann(fmt::format("rm -f hosts; {}; drover wait", submission));
    CHECK(site.read("hosts") == "n1 n2 n3\n");
  }
}

TEST_CASE("the ranks of Intel MPI see their own node's GPUs unless the user names others",
          "[mpi]") {
  NEEDS_SITE();
  const auto folder = os::variable("DROVER_TEST_MPI");
  if (!folder) {
    skip("DROVER_TEST_MPI is not set; run scripts/test-mpi");
    return;
  }
  Site site(1, "", R"(gpus = ["t4"])");
  site.add_node("n2", R"(gpus = ["v100", "t4"])");
  site.write("job", fmt::format(R"(#!/bin/sh
PATH={}/bin:$PATH
mpirun "$@" sh -c 'echo $(hostname)=$CUDA_VISIBLE_DEVICES' | sort | xargs)",
                                shell_word(*folder + "/intel")));
  const std::string run = "drover run --nodes 2 --gpus t4 --output out --error errors -- sh job";
  site.as_ann(run);
  CHECK(site.read("out") == "n1=0 n2=1\n");
  site.as_ann(run + " -genv CUDA_VISIBLE_DEVICES 7");
  CHECK(site.read("out") == "n1=7 n2=7\n");
}

TEST_CASE("the ranks of Open MPI 5 and of Intel MPI stay on their job's cores", "[mpi]") {
  const std::string kind = GENERATE("openmpi", "intel");
  CAPTURE(kind);
  const auto folder = os::variable("DROVER_TEST_MPI");
  const Sandbox box;
  if (!folder || std::stoi(box.ok("nproc")) < 2) {
    skip("this needs two processors, and scripts/test-mpi");
    return;
  }
  box.write("job", fmt::format(R"(#!/bin/sh
export PATH={}/bin:$PATH OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
grep Cpus_allowed_list /proc/self/status > job$DROVER_ARRAY_INDEX
mpirun grep Cpus_allowed_list /proc/self/status > rank$DROVER_ARRAY_INDEX
await job1; await job2)",
                               shell_word(*folder + "/" + kind)));
  box.ok("drover run --slots 2 --array 1-2 job");
  CHECK(box.read("job1") != box.read("job2"));
  CHECK(box.read("rank1") + box.read("rank2") == box.read("job1") + box.read("job2"));
}

TEST_CASE("a remote task's streams lose nothing when every daemon is killed under them") {
  NEEDS_SITE();
  const Site site(2);
  site.write("job",
             "#!/bin/bash\nset -o pipefail\n{ seq 100000; await go; seq 100001 200000; } | "
             "drover-rsh n2 'touch started; cat' > copy");
  site.as_ann("drover submit --nodes 2 job; await started");
  site.kill("head", "server");
  for (const char* node : {"n1", "n2"}) {
    site.kill(node, "door");
    site.kill(node, "agent");
  }
  site.write("go", "");
  site.ok(site.at("head", "drover", "drover up"));
  site.as_root("n1", "drover up");
  site.as_root("n2", "drover up");
  CHECK(site.ended("1").at("state") == "succeeded");
  CHECK(site.job("1").at("attempts") == "1");
  site.ok("seq 200000 | cmp - copy");
}

TEST_CASE("a rank that passes the memory limit on another node ends the job for that reason") {
  NEEDS_SITE();
  const Site site(2);
  site.as_ann(
      "drover submit --nodes 2 --mem 100M -- drover-rsh n2 'head -c 300M /dev/zero | tail -c 300M "
      "| sleep 100'");
  CHECK(site.ended("1").at("reason") == "memory_limit");
}

TEST_CASE("a queue's defaults count for each node up to its limit") {
  const Sandbox box;
  box.write(box.cluster() / "drover.toml",
            "[queues.a]\ndefault_memory = \"1M\"\nmax_memory = \"3M\"");
  box.ok("drover up --slots 4; for n in 2 4; do echo true | qsub -h -l procs=$n; done");
  CHECK(box.job("1").at("memory") == "2097152");
  CHECK(box.job("2").at("memory") == "3145728");
}

TEST_CASE("a parallel job gives way on all its nodes") {
  NEEDS_SITE();
  const std::string how = GENERATE("suspend", "requeue", "checkpoint");
  const Site site(
      2, fmt::format("[qos.low]\nwhen_preempted = '{}'\n[qos.high]\npreempts = ['low']\n", how));
  site.write("job.sh",
             "#!/bin/bash\ntrap 'pbsdsh -u true && exit 85' USR1\npbsdsh -u sh -c \"touch "
             "$PWD/on-\\$DROVER_NODE; until [ -e $PWD/go ]; do sleep 0.05; done\" & wait $!\n");
  site.as_ann("drover submit --qos low --nodes 2 --cores 4 --checkpoint USR1:85 job.sh");
  REQUIRE((site.appears("on-n1") && site.appears("on-n2")));
  site.as_ann("drover run --qos high --nodes 2 --cores 4 -- touch go && drover wait 1");
  const Fields job = site.job("1");
  CHECK(job.at("attempts") == (how == "suspend" ? "1" : "2"));
  CHECK(job.at("checkpoints") == (how == "checkpoint" ? "1" : "0"));
}

}  // namespace drover::test
