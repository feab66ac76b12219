#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("qalter changes a queued job, and the job runs as changed") {
  const Cluster cluster("[queues.batch]\n[queues.short]\nmax_time = \"1h\"\n");
  cluster.write("job", "echo $PBS_JOBNAME $PBS_QUEUE $PBS_NP $PBS_WALLTIME\n");
  cluster.ok("qsub -h -l walltime=2:00:00,mem=1gb job");
  CHECK(cluster.sh("qmove short 1").status == 190);
  CHECK(cluster.sh("qalter -l nodes=1:ppn=64 1").status == 190);
  CHECK(cluster.sh("qalter -N x 9").status == 153);
  CHECK_THAT(cluster.refused("qalter -W depend=afterok:1 1"), Contains("would wait for itself"));
  CHECK(
      cluster.ok("qalter -N other -o moved -l walltime=90,nodes=1:ppn=3 1; qmove short 1").empty());

  cluster.ok("drover down && drover up");
  CHECK_THAT(cluster.ok("qstat -f 1"),
             Contains("Resource_List.nodes = 1:ppn=3\n") && Contains("Resource_List.mem = 1gb\n"));
  CHECK_THAT(cluster.ok("qstat -Q short"), Matches("[^]*short +0 +1 +yes[^]*"));
  cluster.ok("qrls 1 && drover wait 1");
  CHECK(cluster.read("moved") == "other short 3 90\n");
  CHECK(cluster.sh("qalter -N late 1").status == 170);
}

TEST_CASE("a running job's time limit can change, and its cores cannot") {
  const Cluster cluster;
  cluster.ok("echo 'await never' | qsub -l walltime=600");
  REQUIRE(cluster.reaches("1", "running"));
  CHECK(cluster.sh("qalter -l nodes=1:ppn=2 1").status == 170);
  cluster.ok("qalter -l walltime=1 1");
  CHECK(cluster.ended("1").at("reason") == "time_limit");
}

TEST_CASE("drover alter changes jobs of any dialect") {
  const Cluster cluster;
  cluster.write("show", "#!/bin/sh\necho $DROVER_CORES\n");
  cluster.write("sge", "#$ -pe smp 1\necho $DROVER_CORES\n");
  cluster.write("condor", "executable = show\nrequest_cpus = 1\noutput = out\nqueue\n");
  // Each job asks for one core and waits for a distant start, which the alteration lifts.
  cluster.ok(R"(drover submit --start-after 1d --cores 1 show
    qsub -a 210001010000 -l nodes=1:ppn=1 show
    sbatch -b 2100-01-01 -c 1 show
    bsub -b 2100:01:01:00:00 -n 1 -R 'span[hosts=1]' < show
    drover submit --start-after 1d sge
    drover submit --start-after 1d condor)");
  for (const std::string job : {"1", "2", "3", "4", "5", "6"}) {
    CAPTURE(job);
    CHECK(cluster.state(job) == "waiting");
    cluster.ok(fmt::format("drover alter --cores 3 --start-after 0s {0} && drover wait {0}", job));
    CHECK(cluster.ok("drover logs " + job) == "3");
  }
}

TEST_CASE("Drover's options neither multiply nor shrink cores that may be anywhere") {
  const Sandbox box;
  box.write("job", "#BSUB -n 4\ntrue\n");
  for (const auto& [options, asked] : {std::pair("--cores 2 --mem 1K", "2 1024"),
                                       {"--mem 1K", "4 1024"},
                                       {"--nodes 1", "4 null"},
                                       {"--nodes 2 --mem 1K", "4 2048"}}) {
    const Fields job =
        parse_object(box.ok(fmt::format("drover submit --dry-run --json {} job", options)));
    CHECK(job.at("cores") + " " + job.at("memory") == asked);
  }
}

TEST_CASE("qalter raises an array's running limit") {
  const Cluster cluster;
  cluster.ok("echo 'await go' | qsub -t 1-3%1");
  REQUIRE(cluster.reaches("1[1]", "running"));
  CHECK(cluster.state("1[3]") == "queued");
  cluster.ok("qalter -t %3 '1[]'");
  CHECK(cluster.reaches("1[3]", "running"));
}

TEST_CASE("qhold, qrls and qorder decide what runs next") {
  const Cluster cluster;
  cluster.write("job",
                "#PBS -l nodes=1:ppn=4\nawait go; echo $PBS_JOBNAME >> $PBS_O_WORKDIR/order\n");
  cluster.ok("for name in a b c d; do qsub -N $name job; done; qorder 2 4; qhold 3");
  CHECK_THAT(cluster.ok("qstat -f 3"), Contains("Hold_Types = u"));
  CHECK_THAT(cluster.ok("qhold -h os 3; qstat -f 3"), Contains("Hold_Types = uos\n"));
  CHECK_THAT(cluster.ok("checkjob 3"), Contains("Holds:    User  System\n"));
  CHECK_THAT(cluster.ok("qrls -h us 3; qstat -f 3"), Contains("Hold_Types = o\n"));
  CHECK(cluster.ok("squeue -h -j 3 -o %r") == "JobHeldAdmin");
  cluster.ok("touch go; drover wait 1 2 4; qrls -h o 3; drover wait");
  CHECK(cluster.read("order") == "a\nd\nb\nc\n");
}

TEST_CASE("qsig signals, suspends and resumes") {
  const Cluster cluster;
  cluster.write("job", R"(cd $PBS_O_WORKDIR; trap 'echo got > signalled' USR1; echo $$ > pid
until [ -e go ]; do sleep 0.02; done
)");
  cluster.ok("qsub job; qsub -h job");
  const pid_t script = cluster.pid_in("pid");
  CHECK(cluster.sh("qsig 2").status == 170);
  cluster.ok("qsig -s SIGUSR1 1");
  CHECK(cluster.comes_to_hold("signalled", "got"));

  cluster.ok("qsig -s suspend 1");
  CHECK(cluster.comes_to_hold(fmt::format("/proc/{}/stat", script), ") T "));
  cluster.ok("touch go; drover down; drover up");
  CHECK_THAT(cluster.ok("qstat 1"), Contains(" S batch"));
  cluster.ok("qsig -s resume 1 && drover wait 1");
}

TEST_CASE("qrerun runs a job again under its id, unless it is not rerunnable") {
  const Cluster cluster;
  cluster.write("job", "echo $PBS_JOBID $DROVER_ATTEMPT; await go\n");
  cluster.ok("qsub job; qsub -r n job");
  REQUIRE((cluster.comes_to_hold("job.o1", " 1\n") && cluster.comes_to_hold("job.o2", " 1\n")));
  CHECK(cluster.sh("qrerun 2").status == 192);
  cluster.ok("qrerun 1; qrerun -f 2");
  CHECK(cluster.comes_to_hold("job.o1", pbs_id("1") + " 2\n"));
  CHECK(cluster.comes_to_hold("job.o2", pbs_id("2") + " 2\n"));
  cluster.ok("drover requeue 1");
  CHECK(cluster.comes_to_hold("job.o1", " 3\n"));
  cluster.ok("touch go; drover wait 1 2");
}

TEST_CASE("qselect picks jobs by state, name and resource") {
  const Cluster cluster;
  CHECK(cluster.ok("qselect -u $(id -un) -s QW").empty());
  cluster.ok(R"(echo true | qsub -h -N a -A x -l walltime=60,mem=2gb
    echo true | qsub -a 210001010000 -N b -l walltime=2:00:00 -t 1-2 -p 5 -r n)");
  const std::string members = pbs_id("2[1]") + "\n" + pbs_id("2[2]");
  for (const char* first : {"-s H", "-N a", "-A x", "-h u", "-l mem.ge.1024mb", "-r y"}) {
    CHECK(cluster.ok(fmt::format("qselect {}", first)) == pbs_id("1"));
  }
  for (const char* second : {"-s QW", "-l walltime.gt.1:00:00", "-p .gt.0", "-q batch -N b"}) {
    CHECK(cluster.ok(fmt::format("qselect {}", second)) == members);
  }
  CHECK(cluster.sh("qselect -l walltime.around.5").status == 2);
}

TEST_CASE("qrun starts a job past its limits, but only where there is room") {
  const Cluster cluster("[queues.batch]\nmax_running = 1\n");
  cluster.ok("for cores in 1 1 4; do echo 'await go' | qsub -l ncpus=$cores; done");
  REQUIRE(cluster.reaches("1", "running"));
  cluster.ok("qrun 2");
  CHECK(cluster.state("2") == "running");
  CHECK_THAT(cluster.refused("qrun 3"), Contains("room"));
  CHECK(cluster.state("3") == "queued");
  cluster.ok("touch go; drover wait 1 2 3");
}

TEST_CASE("what takes an operator under Torque takes one here") {
  NEEDS_SITE();
  const Site site(2);
  site.as_ann("echo 'await go' | qsub -l walltime=600; qsub -h -- /bin/true");
  REQUIRE(site.reaches("1", "running"));
  for (const char* command :
       {"qalter -l walltime=900 1", "qsig -s suspend 1", "qhold -h o 2", "qrun 2", "qstop batch",
        "pbsnodes -o n1", "qmgr -c 's q batch max_running=1'", "qrerun -f 1"}) {
    CAPTURE(command);
    CHECK(site.sh(site.at("login", "ann", command)).status == 159);
  }
  for (const char* command : {"qalter -N x 2", "qsig 1", "qrerun 1", "qmove batch 2", "qrls 2"}) {
    CAPTURE(command);
    CHECK(site.sh(site.at("login", "bob", command)).status == 159);
  }
  CHECK(site.sh(site.at("head", "olga", "qmgr -c 's s managers += olga'")).status == 159);
  site.ok(
      site.at("head", "olga", "qalter -l walltime=900 1 && qstop batch && qrls 2 && qrun -H n2 2"));
  CHECK(site.job("1").at("time_limit") == "900");
  CHECK(site.ended("2").at("hosts") == R"(["n2"])");
}

}  // namespace drover::test
