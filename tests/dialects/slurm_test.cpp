#include "os/host.hpp"
#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("a Slurm script runs where it was submitted, with Slurm's variables") {
  const Cluster cluster;
  cluster.write("job", R"(#!/bin/bash
#SBATCH --job-name relax -n 2 # two tasks
#SBATCH	--cpus=2 --mem-per-cpu=100 -t 1-2
echo $PWD $GIVEN $SLURM_JOB_ID $SLURM_JOB_NAME $SLURM_NTASKS $SLURM_CPUS_ON_NODE ${PBS_JOBID-none}
echo error >&2
)");
  const std::string way = GENERATE("sbatch", "drover submit");
  CHECK(cluster.ok("GIVEN=x " + way + " job") == (way == "sbatch" ? "Submitted batch job 1" : "1"));
  const Fields job = cluster.ended("1");
  CHECK(job.at("memory") == "419430400");
  CHECK(job.at("time_limit") == "93600");
  CHECK(cluster.read("slurm-1.out") == cluster.work().string() + " x 1 relax 2 4 none\nerror\n");
}

TEST_CASE("sbatch has arrays, dependencies and patterns in file names") {
  const Cluster cluster;
  cluster.ok(
      R"(sbatch -a 1-3:2 -J a -o %x.%A.%3a -e err%a --wrap 'echo $SLURM_ARRAY_TASK_ID; test $SLURM_ARRAY_TASK_ID = 1'
    sbatch -d afternotok:1 --export=NONE,ONLY=1 --wrap 'echo $ONLY$HWLOC_COMPONENTS'
    sbatch -d afterok:1_3 --wrap true; drover wait)");
  CHECK(cluster.read("a.1.003") == "3\n");
  CHECK(cluster.exists("err1"));
  CHECK(cluster.read("slurm-2.out") == "1\n");
  CHECK(cluster.ok("sacct -X -n -P -o JobID,State,ExitCode -j 1,2,3") ==
        "1_1|COMPLETED|0:0\n1_3|FAILED|1:0\n2|COMPLETED|0:0\n3|CANCELLED|0:0");
  CHECK(cluster.sh("sbatch -W --wrap 'exit 7'").status == 7);
}

TEST_CASE("sbatch refuses bad input with its line") {
  const Cluster cluster;
  for (const auto& [directive, message] : {std::pair("--time=soon", "job:2: --time"),
                                           {"--mem", "needs a value"},
                                           {"\u2013\u2013mem=1G", "long dash"},
                                           {"--bogus", "'--bogus' is not an option"},
                                           {"-C 'a|b'", "not supported"},
                                           {"-o %q", "'%q' means nothing"},
                                           {"-p nowhere", "Invalid partition name specified"},
                                           {"-c 99", "can never run"},
                                           {"-d afterok:99", "Job dependency problem"}}) {
    cluster.write("job", fmt::format("#!/bin/sh\n#SBATCH {}\ntrue\n", directive));
    CHECK_THAT(cluster.refused("sbatch job"), Contains(message));
  }
  CHECK_THAT(cluster.sh("sbatch --hint=nomultithread --wrap true").err, Contains("has no effect"));
}

TEST_CASE("squeue, sinfo, scontrol and scancel follow a job") {
  const Cluster cluster;
  cluster.ok(
      "sbatch -J one -c 3 --signal B:USR2@30 --wrap 'echo ${SLURM_RESTART_COUNT:-first}; await "
      "go'; sbatch -H -a 5-9%2 --wrap true");
  REQUIRE(cluster.comes_to_hold("slurm-1.out", "first\n"));
  CHECK(cluster.ok("squeue -h -o '%i %t %R'") ==
        "2_[5-9%2] PD (JobHeldUser)\n1 R " + os::host_name());
  CHECK(cluster.ok("sinfo -h -o '%P %t %C'") == "batch* mix 3/1/0/4");
  CHECK_THAT(cluster.ok("scontrol show job 1"),
             StartsWith("JobId=1 JobName=one\n") && Contains("JobState=RUNNING"));
  CHECK(cluster.ok("scontrol show hostnames 'n[08-10],x'") == "n08\nn09\nn10\nx");
  CHECK_THAT(cluster.refused("squeue -j 99"), Contains("Invalid job id specified"));

  cluster.ok("scontrol requeue 1; scancel '2_[6-9]'; scontrol release 2; drover wait '2[5]'");
  CHECK(cluster.comes_to_hold("slurm-1.out", "1\n"));
  cluster.ok("scancel -n one; drover wait");
  CHECK(cluster.ok("squeue -h -t all -r -S i -o %t | xargs") == "CA CD CA CA CA CA");
}

TEST_CASE("srun runs steps side by side within the job's cores") {
  const Cluster cluster;
  cluster.write("job", R"(#!/bin/bash
#SBATCH -n 2
srun -l sh -c 'echo $SLURM_PROCID of $SLURM_NTASKS' | sort
srun -n 1 sh -c 'touch a; await b' & srun -n 1 sh -c 'touch b; await a'; wait
srun -n 3 true; srun -n 1 -o step.%s.%t sh -c 'echo out; exit 5'
)");
  CHECK(cluster.sh("sbatch -W job").status == 5);
  CHECK_THAT(cluster.read("slurm-1.out"),
             StartsWith("0: 0 of 2\n1: 1 of 2\n") && Contains("More processors requested"));
  CHECK(cluster.read("step.3.0") == "out\n");
  CHECK(cluster.ok("srun -n 2 echo '{id}'") == "{id}\n{id}");
  CHECK(cluster.ok("echo in | srun cat") == "in");
}

TEST_CASE("srun and mpirun reach every node of a Slurm job") {
  NEEDS_SITE();
  const Site site(2);
  site.write("job", R"(#!/bin/bash
#SBATCH -N 2 --ntasks-per-node=2
echo $SLURM_JOB_NODELIST $(scontrol show hostnames)
srun sh -c 'echo $SLURM_PROCID.$SLURM_LOCALID@$(hostname)' | sort | xargs
mpirun.openmpi hostname | sort | xargs; mpirun.mpich hostname | sort | xargs
)");
  // Open MPI now and then warns of a harmless race of its own, so errors go to another file.
  site.as_ann("sbatch -W -e errors job");
  INFO(site.read("errors"));
  CHECK(site.read("slurm-1.out") ==
        "n1,n2 n1 n2\n0.0@n1 1.1@n1 2.0@n2 3.1@n2\nn1 n1 n2 n2\nn1 n1 n2 n2\n");
}

}  // namespace drover::test
