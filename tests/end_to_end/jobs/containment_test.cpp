// What a node lets its jobs use, what it measures, and which of their processes it signals.

#include <csignal>
#include <cstdlib>

#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// A command that holds this much memory until it is killed.
std::string hog(const std::string& size) {
  return fmt::format("sh -c 'head -c {0} /dev/zero | tail -c {0} | sleep 600'", size);
}

void start(const Sandbox& box, const std::string& settings) {
  box.write(box.cluster() / "host.toml", "name = \"n1\"\nslots = 4\n" + settings);
  box.ok("drover up");
}

}  // namespace

TEST_CASE("the job that asked for no memory is the one that is stopped when its node runs short") {
  const Sandbox box;
  start(box, "memory = \"200M\"");
  box.ok("drover submit -- " + hog("120M"));
  box.ok("drover submit -- sh -c 'await go; cat /proc/self/oom_score_adj'");
  box.ok("drover submit --mem 160M -- " + hog("120M"));
  CHECK(box.ended("1").at("reason") == "memory_limit");
  CHECK_THAT(box.ok("drover logs 1"), Contains("n1 ran short of memory") && Contains("--mem"));
  CHECK(box.state("3") == "running");
  CHECK(box.ok("touch go; drover wait 2 >/dev/null; drover logs 2") == "1000");
  CHECK(box.ok("drover run --mem 10M --output score -- cat /proc/self/oom_score_adj >/dev/null; "
               "cat score") == box.ok("cat /proc/self/oom_score_adj"));
}

TEST_CASE("memory that is only set aside may be exceeded until the node runs short") {
  const Sandbox box;
  box.write(box.cluster() / "drover.toml",
            "default_queue = \"batch\"\n[queues.batch]\n[queues.bound]\nmax_memory = \"50M\"");
  start(box, "memory = \"200M\"");
  const auto submit = [&](const std::string& directive, const std::string& size) {
    box.write("job", fmt::format("#!/bin/sh\n{}\n{}", directive, hog(size)));
    return box.ok("drover submit job");
  };
  const std::string ge = submit("#$ -cwd -l mem_free=20M", "50M");
  const std::string lsf = submit("#BSUB -R rusage[mem=20]", "50M");
  for (const char* limit :
       {"#$ -cwd -l h_vmem=20M", "#BSUB -M 20", "#$ -q bound -l mem_free=20M"}) {
    CHECK(box.ended(submit(limit, "50M")).at("reason") == "memory_limit");
  }
  const std::string greedy = submit("#$ -cwd -j y -l mem_free=20M", "150M");
  CHECK(box.ended(greedy).at("reason") == "memory_limit");
  CHECK_THAT(box.ok("drover logs " + greedy), Contains("with 20M set aside"));
  CHECK(box.state(ge) == "running");
  CHECK(box.state(lsf) == "running");
}

TEST_CASE("sbatch --mem=0 takes all of a node's memory and only the cores that it asks for") {
  const Sandbox box;
  start(box, "memory = \"200M\"\ngpus = [\"a100\", \"a100\"]");
  box.ok(
      "sbatch --mem=0 -c 2 -G 1 --wrap 'echo $SLURM_CPUS_ON_NODE $CUDA_VISIBLE_DEVICES; "
      "touch began; await go'; await began; sbatch --mem=1 --wrap true");
  CHECK(box.state("2") == "queued");
  CHECK(box.ok("touch go; drover wait >/dev/null; cat slurm-1.out") == "2 0");
}

TEST_CASE("a job with too many processes is killed") {
  const Sandbox box;
  start(box, "max_processes = 20");
  box.write(
      "job",
      "#!/bin/sh\ntrap '' TERM\nfor i in $(seq 30); do sleep 600 & done\necho $! > last\nwait");
  box.ok("drover submit job");
  CHECK(box.ended("1").at("state") == "failed");
  CHECK_THAT(box.ok("drover logs 1"), Contains("more than 20 processes and threads"));
  CHECK_FALSE(is_alive(box.pid_in("last")));
}

TEST_CASE("host.toml's limits count for more than those that a job carries") {
  const Sandbox box;
  start(box, "[limits]\nnofile = 2000\nstack = \"16M\"\ncore = 0\ncpu = \"1h\"");
  box.write("job", "#!/bin/bash\necho $(ulimit -Sn; ulimit -Hn; ulimit -s; ulimit -c; ulimit -t)");
  box.ok("ulimit -Sn 500; drover run --output native job; sbatch --wait -o slurm job");
  CHECK(box.read("native") == "2000 2000 16384 0 3600\n");
  CHECK(box.read("slurm") == box.read("native"));

  box.ok("drover down");
  for (const auto& [limit, cause] : {std::pair("stak = \"8M\"", "limits.stak"),
                                     {"stack = 8192", "with its unit"},
                                     {"memlock = \"lots\"", "\"unlimited\""},
                                     {"nofile = -1", "a whole number"},
                                     {"nofile = 4000000000", "cannot raise the limit nofile"}}) {
    box.write(box.cluster() / "host.toml", fmt::format("[limits]\n{}", limit));
    CHECK_THAT(box.refused("drover up"), Contains(cause));
  }
}

TEST_CASE("a running job shows its usage so far even under a new agent") {
  const Cluster cluster;
  cluster.ok("drover submit -- sh -c 'while :; do :; done'");
  const auto cpu_time = [&] { return std::strtod(cluster.job("1")["cpu_time"].c_str(), nullptr); };
  REQUIRE(eventually([&] { return cpu_time() > 0; }));
  cluster.kill("agent", SIGKILL);
  const double before = cpu_time();
  cluster.ok("drover up");
  CHECK(eventually([&] { return cpu_time() > before; }));
  CHECK(cluster.state("1") == "running");
}

TEST_CASE("a warning spares a bash that traps only EXIT and reaches one that traps the signal") {
  const Cluster cluster;
  cluster.write("step",
                "#!/bin/sh\ntrap 'echo step saved; exit' USR2\nwhile :; do sleep 0.05; done");
  cluster.write("plain",
                "#!/bin/bash\ntrap 'echo tidied' EXIT\n# trap '' USR2\n./step\necho went on");
  cluster.write("traps", "trap 'echo shell saved; exit 0' $1");
  cluster.write(
      "trapping",
      "#!/bin/bash\ntrap 'echo tidied' EXIT\n. ./traps USR2\nwhile :; do sleep 0.05; done");
  cluster.ok(
      "for job in plain trapping; do drover submit --time 62 --warn USR2@60 --output $job.out "
      "$job; done; drover wait 1 2");
  CHECK(cluster.read("plain.out") == "step saved\nwent on\ntidied\n");
  CHECK(cluster.read("trapping.out") == "shell saved\ntidied\n");
}

TEST_CASE("a warning for steps reaches them on every node and spares the script") {
  NEEDS_SITE();
  const Site site(2);
  site.write(
      "step",
      "#!/bin/sh\ntrap 'echo saved on $DROVER_NODE; exit' USR2\nwhile :; do sleep 0.05; done");
  site.write("job", "#!/bin/bash\ntrap 'echo shell' USR2\nsrun ./step | sort");
  site.as_ann("sbatch --wait -N 2 -t 1 --signal=USR2@56 -o out job");
  CHECK(site.read("out") == "saved on n1\nsaved on n2\n");
}

TEST_CASE("a job's processes go with their supervisor even when there is no agent") {
  const Cluster cluster;
  cluster.write(
      "job",
      "#!/bin/sh\nsetsid env -i sleep 600 &\necho $! > child\necho $PPID > supervisor\nwait");
  cluster.ok("drover submit --no-rerun job");
  const pid_t supervisor = cluster.pid_in("supervisor");
  cluster.kill("agent", SIGKILL);
  ::kill(supervisor, SIGKILL);
  CHECK(eventually([&] { return !is_alive(cluster.pid_in("child")); }));
  cluster.ok("drover up");
  CHECK(cluster.ended("1").at("reason") == "lost");
}

TEST_CASE("an agent's log tells of jobs and of the server's absence") {
  const Cluster cluster;
  const std::string log = cluster.cluster() / "agent.log";
  cluster.ok("drover submit --cores 2 -- sh -c 'exit 3'; drover wait");
  CHECK(cluster.comes_to_hold(log, "job 1 attempt 1 exited with code 3"));
  CHECK_THAT(cluster.read(log), Contains("connected to the server") &&
                                    Contains("job 1 attempt 1 starts for") && Contains("2 cores"));
  cluster.kill("server", SIGKILL);
  CHECK(cluster.comes_to_hold(log, "lost the server"));
}

}  // namespace drover::test
