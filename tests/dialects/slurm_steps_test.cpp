#include <catch2/catch.hpp>

#include <csignal>

#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// Drops every new TCP connection to the host.
void block_ports(const Site& site, const std::string& host) {
  site.as_root(
      host,
      "nft 'add table ip wall; add chain ip wall in { type filter hook input priority 0; }; "
      "add rule ip wall in tcp flags syn / syn,ack drop'");
}

}  // namespace

TEST_CASE("a step ends with its srun, and leaves no process behind") {
  const Cluster cluster;
  cluster.write("job", R"(#!/bin/bash
srun sh -c 'setsid sleep 1000 & echo $! > daemon'
srun sh -c 'setsid sleep 1000 & echo $! > child; echo $$ > task; wait' & echo $! > client
await go; srun echo free again
)");
  cluster.ok("sbatch job");
  const pid_t task = cluster.pid_in("task");
  CHECK(!is_alive(cluster.pid_in("daemon")));
  ::kill(cluster.pid_in("client"), SIGKILL);
  CHECK(eventually([&] { return !is_alive(task) && !is_alive(cluster.pid_in("child")); }));
  cluster.ok("touch go; drover wait 1");
  CHECK_THAT(cluster.read("slurm-1.out"), EndsWith("free again\n"));
  CHECK(cluster.ok("sacct -n -P -j 1 -o JobID,State | grep -F '1.' | tail -3 | xargs") ==
        "1.0|COMPLETED 1.1|CANCELLED 1.2|COMPLETED");
}

TEST_CASE("srun makes a job that fits its list of hosts, and obeys its prologue") {
  const Sandbox box;
  box.write(box.cluster() / "host.toml", "name = \"n1\"\nslots = 4");
  box.ok(R"(drover up; printf 'n1\nn1\nn1\n' > hosts)");
  CHECK(box.ok("srun -Q -m arbitrary -w n1,n1 echo x | xargs") == "x x");
  CHECK(box.ok("SLURM_HOSTFILE=hosts srun -Q -m arbitrary echo x | xargs") == "x x x");
  CHECK_THAT(box.ok("! srun -Q --prolog /bin/false touch ran 2>&1; ! test -e ran"),
             Contains("prolog failed"));
}

TEST_CASE("scontrol's Gres replaces a job's GPUs however they were asked for") {
  const Sandbox box;
  box.write(box.cluster() / "host.toml", R"(gpus = ["a100", "a100", "a100"])");
  box.ok("drover up; sbatch -H -G 1 --wrap 'echo $CUDA_VISIBLE_DEVICES'");
  box.ok("scontrol update JobId=1 Gres=gpu:2; scontrol release 1; drover wait 1");
  CHECK(box.ok("cat slurm-1.out") == "0,1");
}

TEST_CASE("a cancelled job's steps get one TERM and the job's grace period") {
  const Cluster cluster;
  cluster.write("task", R"(#!/bin/bash
trap 'echo term' TERM
touch ready; until [[ -e go ]]; do sleep 0.05 & wait; done; echo saved
)");
  cluster.ok("sbatch --wrap 'trap : TERM; srun ./task'; await ready; scancel 1");
  REQUIRE(cluster.comes_to_hold("slurm-1.out", "term\n"));
  cluster.ok("touch go");
  CHECK(cluster.ended("1").at("state") == "cancelled");
  CHECK(cluster.ok("grep -v : slurm-1.out | xargs") == "term saved");
}

TEST_CASE("steps run and keep their records while the daemons are away") {
  const Cluster cluster;
  cluster.ok(
      "sbatch --wrap 'echo $PPID > supervisor; srun sh -c \"touch ready; await go\"; srun false; "
      "touch done'; await ready");
  cluster.kill("server", SIGKILL);
  cluster.kill("agent", SIGKILL);
  cluster.ok("touch go; await done");
  if (GENERATE(true, false)) {
    REQUIRE(eventually([&] { return !is_alive(cluster.pid_in("supervisor")); }));
  }
  cluster.ok("drover up; drover wait 1");
  CHECK(cluster.ok("sacct -n -P -j 1 -o JobID,ExitCode | tail -2 | xargs") == "1.0|0:0 1.1|1:0");
}

TEST_CASE("a step is stopped for using more memory than it asked for") {
  const Cluster cluster;
  cluster.ok(
      R"(sbatch -W --mem 1G --wrap 'srun --mem 20 sh -c "{ head -c 100M /dev/zero; sleep 1000; } | tail -c 100M"; echo went on')");
  CHECK_THAT(cluster.read("slurm-1.out"), Contains("Out Of Memory") && EndsWith("went on\n"));
}

TEST_CASE("salloc holds a job for its command, and the job goes if salloc does") {
  const Cluster cluster;
  const Ran ran = cluster.sh("salloc -n 2 sh -c 'srun echo task; srun -n 1 yes | head -1; exit 3'");
  CHECK(ran.out == "task\ntask\ny\n");
  CHECK(ran.status == 3);
  CHECK(cluster.job("1").at("exit_code") == "3");
  cluster.ok(
      "salloc srun sh -c 'echo $$ > task; sleep 1000' >/dev/null 2>&1 & await task; kill -9 $!");
  CHECK(cluster.ended("2").at("state") == "cancelled");
  CHECK(!is_alive(cluster.pid_in("task")));
}

TEST_CASE("salloc's later steps run after the job's step manager has been killed") {
  const Cluster cluster;
  cluster.write("kill-manager", "#!/bin/sh\nkill -9 $(ps -o ppid= -p $PPID); sleep 1000\n");
  CHECK(cluster.ok("salloc sh -c 'srun ./kill-manager; echo $?; srun echo again'") == "1\nagain");
}

TEST_CASE("srun gives task 0 a terminal") {
  const Cluster cluster;
  CHECK_THAT(
      cluster.ok(R"(script -qec "salloc -Q srun --pty sh -c 'tty; ps -o tty= -p \$\$'" /dev/null)"),
      Matches(R"([^]*/dev/(pts/\d+)[^]*\1[^]*)"));
}

TEST_CASE("steps start from every node of a job and from a login host") {
  NEEDS_SITE();
  const Site site(3);
  site.write("where", "#!/bin/sh\necho $SLURM_PROCID@$(hostname)\n");
  site.write("job", R"(#!/bin/bash
#SBATCH -N 3 --ntasks-per-node=2
show() { srun "$@" ./where | sort | xargs; }
drover-rsh n2 srun -n 1 -w n3 ./where
show; show -m cyclic; show -r 1 -n 2; show -m arbitrary -w n2,n1,n2
srun -n 1 -w n3 srun -n 2 -x n3 ./where | sort | xargs
seq 300000 | srun cat | wc -l
touch ready; await go
)");
  site.as_ann("sbatch job");
  REQUIRE(site.appears("ready"));
  CHECK(site.read("slurm-1.out") == R"(0@n3
0@n1 1@n1 2@n2 3@n2 4@n3 5@n3
0@n1 1@n2 2@n3 3@n1 4@n2 5@n3
0@n2 1@n3
0@n2 1@n1 2@n2
0@n1 1@n2
1800000
)");
  CHECK(site.as_ann("srun --jobid 1 -n 3 ./where | sort | xargs") == "0@n1 1@n2 2@n3");
  CHECK_THAT(site.refused(site.at("login", "bob", "srun --jobid 1 true")), Contains("of yours"));
  CHECK(site.as_ann("salloc -Q -N 2 srun ./where | sort | xargs") == "0@n1 1@n2");
  site.write("go", "");
  CHECK(site.ended("1").at("state") == "succeeded");
}

TEST_CASE("steps on other nodes need either the server or an open port") {
  NEEDS_SITE();
  const Site site(2);
  const bool has_firewall = GENERATE(true, false);
  if (has_firewall) {
    block_ports(site, "n1");
  }
  site.write("job", R"(#!/bin/bash
#SBATCH -N 2
srun true; touch ready; await go
srun head -c 20M /dev/zero | wc -c; touch done
)");
  site.as_ann("sbatch job");
  REQUIRE(site.appears("ready"));
  if (!has_firewall) {
    REQUIRE(eventually(
        [&] { return site.as_root("n1", "ss -Htnp | grep -c drover-stepd || true") != "0"; }));
    site.cut_off("head");
  }
  site.write("go", "");
  REQUIRE(site.appears("done"));
  CHECK(site.read("slurm-1.out") == "41943040\n");
}

TEST_CASE("steps on several nodes lose no output when the daemons restart") {
  NEEDS_SITE();
  const Site site(2);
  if (GENERATE(true, false)) {
    block_ports(site, "n1");
  }
  site.write("job", R"(#!/bin/bash
#SBATCH -N 2 --ntasks-per-node=2
{ seq 500000; touch started; await go; seq 500000; } | srun -n 1 -w n2 cat | cksum
{ seq 500000; seq 500000; } | cksum
{ for i in {1..100}; do srun -Q -n 2 echo line & done; wait; } | wc -l
srun sh -c 'trap "echo term; exit" TERM; touch ready$SLURM_PROCID; sleep 1000 & wait' > last
)");
  site.as_ann("sbatch -e errors job; await started");
  site.kill("head", "server");
  for (const char* node : {"n1", "n2"}) {
    site.kill(node, "door");
    site.kill(node, "agent");
  }
  site.write("go", "");
  site.ok(site.at("head", "drover", "drover up"));
  site.as_root("n1", "drover up");
  site.as_root("n2", "drover up");
  site.as_ann("for task in 0 1 2 3; do await ready$task; done; scancel 1");
  CHECK(site.ended("1").at("state") == "cancelled");
  INFO(site.read("errors"));
  CHECK_THAT(site.read("slurm-1.out"), Matches(R"((\d+ \d+\n)\1(200)\n)"));
  CHECK(site.read("last") == "term\nterm\nterm\nterm\n");
  CHECK(site.as_ann("sacct -n -j 1 -o State | grep -c COMPLETED") == "101");
}

TEST_CASE("a step fails if its manager on another node is killed, and later steps run") {
  NEEDS_SITE();
  const Site site(2);
  site.write("job", R"(#!/bin/bash
#SBATCH -N 2
srun sh -c '[ $SLURM_PROCID = 0 ] || kill -9 $(ps -o ppid= -p $PPID); sleep 1000'; echo "status $?"
srun hostname | sort | xargs
)");
  site.as_ann("sbatch -W job");
  CHECK_THAT(site.read("slurm-1.out"),
             Contains("lost the step's tasks on n2") && EndsWith("status 1\nn1 n2\n"));
}

}  // namespace drover::test
