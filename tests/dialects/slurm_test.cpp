#include "os/host.hpp"
#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("a Slurm script runs where it was submitted, with Slurm's variables") {
  const Cluster cluster;
  cluster.write("job", R"(#!/bin/bash
#SBATCH --job-name relax -n 2 # two tasks
#SBATCH	--cpus-per-t=2 --mem-per-cpu=100 -t 1-2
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
  CHECK(cluster.read("slurm-4.out") == "1\n");
  CHECK(cluster.ok("sacct -X -n -P -o JobID,State,ExitCode -j 1,4,5") ==
        "1_1|COMPLETED|0:0\n1_3|FAILED|1:0\n4|COMPLETED|0:0\n5|CANCELLED|0:0");
  CHECK(cluster.sh("sbatch -W --wrap 'exit 7'").status == 7);
}

TEST_CASE("sbatch refuses bad syntax with its line, and passes on what the server refuses") {
  const Cluster cluster;
  for (const auto& [directive, message] :
       {std::pair("--time=soon", "job:2: --time"),
        {"--mem", "job:2: '--mem' needs a value"},
        {"\u2013\u2013mem=1G", "job:2: '\u2013\u2013mem=1G' starts with a long dash"},
        {"--bogus", "job:2: '--bogus' is not an option"},
        {"-C 'a|'", "job:2: -C: 'a|' is not a list of features"},
        {"-M elsewhere", "No cluster 'elsewhere'"},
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
        "n[1-2] n1 n2\n0.0@n1 1.1@n1 2.0@n2 3.1@n2\nn1 n1 n2 n2\nn1 n1 n2 n2\n");
}

TEST_CASE("a Slurm job on several nodes sees them in Slurm's notation") {
  NEEDS_SITE();
  const Site site(2);
  site.write(
      "job",
      "#!/bin/sh\necho $SLURM_JOB_NODELIST $SLURM_TASKS_PER_NODE $SLURM_JOB_CPUS_PER_NODE\n");
  for (const auto& [options, seen] : {std::pair("-N 2", "n[1-2] 1(x2) 1(x2)\n"),
                                      {"-w n2,n1 -n 3", "n[1-2] 2,1 2,1\n"},
                                      {"-N 2 --exclusive", "n[1-2] 4(x2) 4(x2)\n"},
                                      {"-N 1-2 -n 8", "n[1-2] 4(x2) 4(x2)\n"},
                                      {"-n 2 -c 3 --mem 100", "n[1-2] 1(x2) 3(x2)\n"},
                                      {"-N 1 -w n1,n2 -x n1", "n2 1 1\n"}}) {
    site.as_ann(fmt::format("sbatch -W -o out {} job", options));
    CHECK(site.read("out") == seen);
  }
}

TEST_CASE("sbatch gives a job its input, and its variables even after a login") {
  const Cluster cluster;
  cluster.write("job", "#!/bin/sh\necho $(cat) $PS1 $((SLURM_TASK_PID == $$))\n");
  cluster.ok(
      "echo text >in; sbatch -W -i in -o plain --export=ALL,PS1=own job; sbatch -W -i in -o login "
      "--export=PS1=own job");
  CHECK(cluster.read("plain") == "text own 1\n");
  CHECK_THAT(cluster.read("login"), Contains("text own "));
  CHECK_THAT(cluster.refused("sbatch -Q -W -i missing job"), Contains("open the input file"));
}

TEST_CASE("sbatch --test-only submits nothing, and -W gives an array's highest code") {
  const Cluster cluster;
  CHECK_THAT(cluster.sh("sbatch --test-only -n 2 --wrap true").err,
             StartsWith("sbatch: Job 1 to start at ") && Contains("using 2 processors"));
  CHECK_THAT(cluster.refused("sbatch --test-only -c 99 --wrap true"), Contains("can never run"));
  CHECK(cluster.ok("squeue -h -t all").empty());
  CHECK(cluster.sh("sbatch -W -a 1-3 --wrap 'exit $((SLURM_ARRAY_TASK_ID % 3 * 2))'").status == 4);
}

TEST_CASE("sbatch reads lines for PBS as Slurm does") {
  const Cluster cluster;
  cluster.write("job",
                "#!/bin/sh\n#SBATCH -J own\n#PBS -N other -l nodes=1:ppn=2\necho $SLURM_JOB_NAME "
                "$SLURM_NTASKS\n");
  cluster.ok("sbatch -W -o both job; sbatch -W -o own --ignore-pbs job");
  CHECK(cluster.read("both") == "other 2\n");
  CHECK(cluster.read("own") == "own\n");
}

TEST_CASE("each member of a Slurm array has an integer that every command accepts") {
  const Cluster cluster;
  cluster.ok(
      R"(sbatch -a 5-7 -o 'out.%3j.%a' --wrap 'echo $((SLURM_JOB_ID % 1000)) $SLURM_ARRAY_JOB_ID; await go')");
  REQUIRE(cluster.comes_to_hold("out.002.5", "2 1\n"));
  REQUIRE(cluster.comes_to_hold("out.003.6", "3 1\n"));
  REQUIRE(cluster.comes_to_hold("out.004.7", "4 1\n"));
  CHECK(cluster.ok("squeue -h -S i -o '%i=%A' | xargs") == "1_5=2 1_6=3 1_7=4");
  CHECK(cluster.ok("squeue -h -j 3 -o %i") == "1_6");
  CHECK_THAT(cluster.ok("scontrol show job 3"),
             StartsWith("JobId=3 ArrayJobId=1 ArrayTaskId=6") && Contains("/out.003.6\n"));
  CHECK(cluster.ok("drover logs 4") == "4 1");
  CHECK(cluster.ok("sbatch --parsable -d afternotok:3 --wrap true") == "5");
  cluster.ok("scancel 3; drover wait 5; touch go; drover wait 2 4");
  CHECK(cluster.ok("sacct -n -P -j 2 -o JobID,JobIDRaw,State") ==
        "1_5|2|COMPLETED\n1_5.batch|2.batch|COMPLETED");
  CHECK(cluster.state("1[6]") == "cancelled");
}

TEST_CASE("Slurm's signals go to the steps or to the script alone") {
  const Cluster cluster;
  cluster.write("step", R"(#!/bin/bash
trap 'echo step saved; exit' USR2
touch step-ready; while :; do sleep 0.05; done
)");
  SECTION("by default the steps get it, and a script with an EXIT trap lives on") {
    cluster.write("job", "#!/bin/bash\ntrap 'echo cleaned' EXIT\nsrun -l ./step\necho went on\n");
    const bool is_timed = GENERATE(true, false);
    cluster.ok(is_timed ? "sbatch -t 1 --signal=USR2@58 job"
                        : "sbatch job; await step-ready; scancel -s USR2 1");
    CHECK(cluster.ended("1").at("state") == "succeeded");
    CHECK(cluster.read("slurm-1.out") == "0: step saved\nwent on\ncleaned\n");
  }
  SECTION("with B: or -b only the script does") {
    cluster.write("job",
                  "#!/bin/bash\ntrap 'echo script warned' USR2\nsrun ./step & wait\nawait go\n");
    const bool is_timed = GENERATE(true, false);
    cluster.ok(is_timed ? "sbatch -t 1 --signal=B:USR2@58 job"
                        : "sbatch job; await step-ready; scancel -b -s USR2 1");
    REQUIRE(cluster.comes_to_hold("slurm-1.out", "script warned\n"));
    cluster.ok("touch go; drover wait 1");
    CHECK_THAT(cluster.read("slurm-1.out"), !Contains("step saved"));
  }
  SECTION("--warn spares a script that has only an EXIT trap") {
    cluster.write("job", "#!/bin/bash\ntrap 'echo cleaned' EXIT\n./step\necho went on\n");
    cluster.ok("drover submit --time 30s --warn USR2@28s --output out job; drover wait 1");
    CHECK(cluster.read("out") == "step saved\nwent on\ncleaned\n");
  }
}

TEST_CASE("a dialect's variable that does not apply is unset") {
  const Cluster cluster;
  cluster.ok(R"sh(sbatch -W -o slurm --wrap 'env | grep -E "^SLURM.*=$" || echo none'
    echo 'env | grep -E "^PBS.*=$" || echo none' | qsub -W block=true -o pbs
    bsub -K -o lsf 'env | grep -E "^LSB.*=$" || echo none'
    printf '#$ -cwd -o sge\nenv | grep -E "^SGE.*=$" || echo none' | env -u LOGNAME qsub -W block=true)sh");
  for (const char* file : {"slurm", "pbs", "lsf", "sge"}) {
    CHECK(cluster.read(file) == "none\n");
  }
}

TEST_CASE("variables that quote a job's request follow its alterations") {
  const Cluster cluster;
  cluster.write("job",
                "#!/bin/sh\necho $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE $SLURM_JOB_ACCOUNT "
                "$OMP_NUM_THREADS\n");
  cluster.ok(R"(sbatch -H -c 2 --mem 100 -A old -o altered job; qsub -h -l ncpus=2 -o pro job
    sbatch --mem 100 -o plain job
    drover alter --cores 3 --mem 1G --account new 1 2; drover release 1 2; drover wait)");
  CHECK(cluster.read("altered") == "3 1024 new\n");
  CHECK(cluster.read("pro") == "3\n");
  CHECK(cluster.read("plain") == "100\n");
}

TEST_CASE("each task of a step sees only its own GPUs") {
  const Sandbox box;
  box.write(box.cluster() / "host.toml", R"(gpus = ["t4", "t4", "t4"])");
  box.ok("drover up --slots 4; drover submit --gpus 1 -- await end");
  REQUIRE(box.reaches("1", "running"));
  box.write("show", "#!/bin/sh\necho $SLURM_PROCID:$CUDA_VISIBLE_DEVICES\n");
  box.write("job", R"(#!/bin/bash
srun ./show | sort | xargs
{ srun -n 1 --gres=gpu:1 sh -c './show; touch a; await b' &
  srun -n 1 --gres=gpu:1 sh -c './show; touch b; await a'; wait; } | sort | xargs
srun -n 1 --gpus-per-task=3 ./show 2>&1 | grep -o 'more GPUs'
)");
  box.ok(
      "sbatch -W -o each -n 2 --gpus-per-task=1 job; rm a b; sbatch -W -o all -n 2 --gres=gpu:2 "
      "job");
  CHECK(box.read("each") == "0:1 1:2\n0:1 0:2\nmore GPUs\n");
  CHECK(box.read("all") == "0:1,2 1:1,2\n0:1 0:2\nmore GPUs\n");
  CHECK(box.ok("srun -n 2 --gpus-per-task=1 ./show | sort | xargs") == "0:1 1:2");
}

TEST_CASE("a list of nodes never adds to --nodes") {
  const Sandbox box;
  const auto asking = [](const std::string& options) {
    return fmt::format(R"(printf '#!/bin/sh\n#SBATCH {}\n' | drover submit --dry-run --json -)",
                       options);
  };
  CHECK(parse_object(box.ok(asking("--nodes=1 --nodelist=n1,n2"))).at("nodes") == "1");
  CHECK(parse_object(box.ok(asking("-N 1-2 -w n1,n2"))).at("nodes") == "2");
  CHECK(parse_object(box.ok(asking("-N 1 -w n1,n1"))).at("nodes") == "1");
  CHECK_THAT(box.refused(asking("-w n[1-2000] -x m[1-99999]")), Contains("name fewer nodes"));
}

TEST_CASE("Slurm's after is met by a parent that is cancelled before it starts") {
  const Cluster cluster;
  cluster.ok(
      "sbatch -H --wrap true; sbatch -d after:1 --wrap true; echo true | qsub -W depend=after:1; "
      "scancel 1");
  CHECK(cluster.ended("2").at("state") == "succeeded");
  CHECK(cluster.ended("3").at("state") == "cancelled");
}

TEST_CASE("sbatch carries the soft limits") {
  const Cluster cluster;
  cluster.write("job", "#!/bin/bash\necho $(ulimit -Ss) $(ulimit -Sn)\n");
  cluster.ok(
      R"(ulimit -Ss 4000; ulimit -Sn 777; sbatch -o all job; sbatch -o one --propagate=NOFILE job
    sbatch -o nothing --propagate=NONE job; ulimit -Ss hard; sbatch -o most job; drover wait)");
  CHECK(cluster.read("all") == "4000 777\n");
  CHECK_THAT(cluster.read("one"), !StartsWith("4000 ") && EndsWith(" 777\n"));
  CHECK_THAT(cluster.read("nothing"), !StartsWith("4000 ") && !EndsWith(" 777\n"));
  CHECK(cluster.read("most") == cluster.ok("ulimit -Hs") + " 777\n");
  CHECK_THAT(cluster.refused("sbatch --propagate=heap job"), Contains("'HEAP' is not one of"));
}

TEST_CASE("every task of srun reads all of its input") {
  const Cluster cluster;
  CHECK(cluster.ok("seq 100000 | srun -n 3 wc -l | xargs") == "100000 100000 100000");
  // One task reads it, while another waits for that.
  CHECK(
      cluster.ok(
          R"(seq 100000 | srun -n 2 sh -c '[ $SLURM_PROCID = 0 ] || exec await read; wc -l; touch read')") ==
      "100000");
  CHECK(cluster.ok("yes | srun -n 2 head -1 | xargs") == "y y");
}

TEST_CASE("srun's input reaches the tasks on other nodes") {
  NEEDS_SITE();
  const Site site(2);
  site.as_ann("sbatch -W -N 2 --ntasks-per-node=2 --wrap 'seq 100000 | srun wc -l | xargs'");
  CHECK(site.read("slurm-1.out") == "100000 100000 100000 100000\n");
}

TEST_CASE("qstat and sacct show a running job's CPU time") {
  const Cluster cluster("lease = \"8s\"\n");
  cluster.ok("sbatch --wrap 'until [ -e go ]; do :; done'");
  CHECK(eventually([&] {
    return cluster.sh("qstat -f 1 | grep -q 'resources_used.cput = 00:00:.*[1-9]'").status == 0;
  }));
  CHECK_THAT(cluster.ok("sacct -X -n -P -j 1 -o State,TotalCPU"),
             StartsWith("RUNNING|") && !Contains("|00:00"));
  CHECK_THAT(cluster.ok("qstat 1 | awk 'END { print $4 }'"), Matches("00:00:.*[1-9].*"));
  cluster.ok("touch go");
}

}  // namespace drover::test
