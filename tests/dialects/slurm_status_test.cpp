// tests/differential compares these commands with Slurm's own. These tests cover what it cannot set
// up there, and what must hold where Slurm is not installed.

#include <string>

#include "core/base/text.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("squeue gives the true reason why each job waits") {
  const Cluster cluster(R"(default_queue = "batch"
[licences]
lic = 1
[queues.batch]
[queues.stopped]
started = false
[queues.single]
user_limits = { jobs = 1 }
[accounts.small]
limits = { cores = 1 }
)");
  cluster.ok(R"(job() { sbatch -t 60 "$@" --wrap 'await never'; }
    job -p single -L lic; job -A small; job -J lic -L lic; job -J stopped -p stopped
    job -J single -p single; job -J small -A small; job -J array -a 1-3%1
    job -J first -n 4; job -J second -n 4; job -J after -d afterok:1; job -J later -b now+1day)");
  const std::string reasons =
      "lic Licenses stopped PartitionDown single QOSMaxJobsPerUserLimit small AssocGrpCpuLimit "
      "array JobArrayTaskLimit first Resources second Priority after Dependency later BeginTime";
  eventually([&] { return cluster.ok("squeue -h -t PD -S i -o '%j %r' | xargs") == reasons; });
  CHECK(cluster.ok("squeue -h -t PD -S i -o '%j %r' | xargs") == reasons);
}

TEST_CASE("squeue --start shows when and where jobs are expected to start") {
  const Cluster cluster;
  cluster.ok("for i in 1 2 3; do sbatch -n 4 -t 60 --wrap 'await never'; done");
  REQUIRE(cluster.reaches("1", "running"));
  const auto start = [&](const std::string& id) {
    return std::stoll(cluster.ok("SLURM_TIME_FORMAT=%s squeue -h -o %S -j " + id));
  };
  CHECK(std::abs(start("2") - start("1") - 3600) < 60);
  CHECK(std::abs(start("3") - start("1") - 7200) < 60);
  CHECK(cluster.ok("squeue --start -h | awk '{print $1, $8}' | xargs") ==
        fmt::format("2 {0} 3 {0}", cluster.ok("sinfo -h -o %N")));

  // In a long queue, only a listing that asks for them pays for the forecast.
  cluster.ok("sbatch -a 1-2000 -t 60 --wrap true");
  CHECK(cluster.ok("squeue -h -j 2 -o '%S %Q'") == "N/A N/A");
  CHECK_THAT(cluster.ok("squeue -h -j 2 -o '%S %Q' --start"), Matches(R"([\d:T-]{19} \d+)"));
}

TEST_CASE("squeue keeps each job's own reason and dependencies across its batches") {
  const Cluster cluster("[queues.batch]\nstarted = false\n");
  cluster.ok(R"(sbatch -H --wrap true; sbatch -a 1-700 --wrap true
    sbatch -d afterok:1 -a 1-700 --wrap true; sbatch --wrap true)");
  CHECK(cluster.ok("squeue -h -r -S i -o '%F %r %E' | uniq -c | xargs") ==
        "1 1 JobHeldUser (null) 700 2 PartitionDown (null) "
        "700 703 Dependency afterok:1(unfulfilled) 1 1404 PartitionDown (null)");
}

TEST_CASE("sacct shows each attempt with its own steps") {
  const Cluster cluster;
  cluster.ok(R"(sbatch --wrap 'srun -J "try${SLURM_RESTART_COUNT-0}" sh -c "exit 3"
    test "$SLURM_RESTART_COUNT" || { echo begun >seen; await never; }')");
  REQUIRE(cluster.comes_to_hold("seen", "begun\n"));
  cluster.ok("scontrol requeue 1; drover wait 1");
  const std::string latest = "1|wrap|COMPLETED|3:0\n1.batch|batch|COMPLETED|\n1.0|try1|FAILED|";
  const std::string sacct = "sacct -nP -o JobID,JobName,State,DerivedExitCode";
  CHECK(cluster.ok(sacct) == latest);
  CHECK(cluster.ok(sacct + " --duplicates") ==
        "1|wrap|REQUEUED|3:0\n1.batch|batch|CANCELLED|\n1.0|try0|FAILED|\n" + latest);
}

TEST_CASE("seff compares what a job used with what it had") {
  const Cluster cluster;
  cluster.ok(R"(sbatch -W -c 2 --mem 1G --wrap 'ulimit -t 1; sh -c "while :; do :; done"; exit 0'
    sbatch -H --wrap true)");
  CHECK_THAT(
      cluster.ok("seff 1"),
      Matches(R"(Job ID: 1\nCluster: .+\nUser/Group: .+/.+\nState: COMPLETED \(exit code 0\)\n)"
              R"(Nodes: 1\nCores per node: 2\nCPU Utilized: 00:00:01\n)"
              R"(CPU Efficiency: [1-5]?\d\.\d\d% of [\d:]{8} core-walltime\n)"
              R"(Job Wall-clock time: [\d:]{8}\nMemory Utilized: [\d.]+ [KM]B\n)"
              R"(Memory Efficiency: \d\.\d\d% of 1.00 GB)"));
  CHECK_THAT(cluster.ok("seff 2"), EndsWith("not available for jobs in the PENDING state."));
  CHECK(cluster.sh("seff 99").status == 2);
}

TEST_CASE("scancel never takes a step or an empty value for more than it names") {
  const Cluster cluster;
  cluster.ok("sbatch --wrap 'srun sleep 600; echo $? >seen; await never'");
  REQUIRE(eventually([&] { return cluster.ok("squeue -h -s -o %i | xargs") == "1.0 1.batch"; }));
  for (const char* arguments : {"''", "-n ''", "-u ''", "-p ,", "--me ''", "1.5"}) {
    CHECK_FALSE(cluster.refused(std::string("scancel ") + arguments).empty());
  }
  cluster.ok("scancel --me 1.0");
  CHECK(cluster.comes_to_hold("seen", "137\n"));
  CHECK(cluster.state("1") == "running");
}

TEST_CASE("scontrol update changes what a job gets, and refuses what it cannot change") {
  const Cluster cluster;
  cluster.ok(R"(sbatch -H --wrap true; sbatch -H -a 1-2 --wrap true
    sbatch -d afterok:1 -n 1 -c 1 --mem-per-cpu 100 -o out --wrap 'echo $SLURM_NTASKS $SLURM_CPUS_PER_TASK')");
  CHECK_THAT(cluster.refused("scontrol update JobId=2_1 TimeLimit=5"), Contains("change together"));
  CHECK_THAT(cluster.refused("scontrol update JobId=5 Name=x Priority=9"), Contains("'priority'"));
  CHECK_THAT(cluster.refused("scontrol update JobId=5 NumTasks=99"), Contains("can never run"));
  cluster.ok("scontrol update JobId=5 NumTasks=2 CPUsPerTask=2 Dependency=");
  const Fields job = cluster.ended("5");
  CHECK(job.at("name") == "wrap");
  CHECK(job.at("memory") == std::to_string(400 << 20));
  CHECK(cluster.read("out") == "2 2\n");
}

TEST_CASE("sacctmgr lists the accounts and QOSes that each user may choose") {
  const Cluster cluster(R"([accounts.open]
[accounts.anns]
allow = ["ann"]
limits = { jobs = 3, cores = [2, 4] }
[accounts.bobs]
allow = []
[users.bob]
account = "bobs"
[qos.fast]
allow = ["ann"]
)");
  CHECK(cluster.ok("sacctmgr -nP show assoc users=ann,bob format=account,user,qos") ==
        "anns|ann|fast\nbobs|bob|\nopen|ann|fast\nopen|bob|");
  CHECK(cluster.ok("sacctmgr -nP show account anns format=GrpJobs,GrpTRES") == "3|cpu=4");
  CHECK_THAT(cluster.refused("sacctmgr add account new"), Contains("drover config"));
}

}  // namespace drover::test
