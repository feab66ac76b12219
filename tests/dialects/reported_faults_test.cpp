// Each test here checks the right behaviour for a fault that users have reported in other
// schedulers. Two more are elsewhere: JSON output with exported shell functions is in pbs_pro_test,
// and a zeroed journal is in durability_test.

#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("reported: the last of 40,000 jobs is considered, and listings delay no dispatch") {
  const Cluster cluster;
  cluster.ok("echo 'await go' | qsub -l walltime=1:00:00");
  REQUIRE(cluster.reaches("1", "running"));
  cluster.ok(
      R"(yes '{"command": ["true"], "cores": 4, "time": "2h"}' | head -40000 | drover submit --from - > /dev/null)");
  // The listing's reader takes one line, and then nothing until the short jobs are done.
  cluster.ok(
      R"(qstat -f | { read -r; echo true | qsub -l walltime=60 -t 1-50 -W block=true -o /dev/null -j oe; })");
  CHECK(cluster.state("40002") == "succeeded");
  cluster.ok("qstop batch");
}

TEST_CASE("reported: sbatch and squeue wait through a restart, and the job is made once") {
  const Cluster cluster;
  cluster.ok("sbatch -H --wrap true");
  cluster.ok(R"(server=$(cat $DROVER_DIR/server.pid); kill -STOP $server
    sbatch -H --wrap true > submitted & squeue -h -j 1 -o %t > listed &
    until [ $(ls -l /proc/$(cat $DROVER_DIR/door.pid)/fd | grep -c socket) -ge 4 ]; do sleep 0.01; done
    kill -9 $server; until drover up; do :; done; wait)");
  CHECK(cluster.read("submitted") + cluster.read("listed") == "Submitted batch job 2\nPD\n");
  CHECK(cluster.ok("squeue -h -o %i | xargs") == "1 2");
}

TEST_CASE("reported: submissions use no port") {
  NEEDS_SITE();
  const Site site(1);
  const std::string sockets = "ss -Htan | wc -l";  // Closed ones linger there too.
  const std::string before = site.as_root("login", sockets);
  CHECK(site.as_ann("seq 20 | xargs -P 4 -I {} qsub -h -- /bin/true | sort -u | wc -l") == "20");
  CHECK(site.as_root("login", sockets) == before);
}

TEST_CASE("reported: a typo or a route that fails gives a reason and no id") {
  const Cluster cluster("[queues.route]\nroutes = [\"small\"]\n[queues.small]\nmax_cores = 1\n");
  CHECK_THAT(cluster.refused("echo true | qsub -l nodes=1,ppn=4"), Contains("nodes=1:ppn=4"));
  CHECK_THAT(cluster.refused("echo true | qsub -l nodes=1:ppn=4"),
             Contains("rejected by all") && Contains("small"));
  CHECK(cluster.ok("echo true | qsub") == pbs_id("1"));
}

TEST_CASE("reported: dependencies on what has ended are settled at once") {
  const Cluster cluster;
  cluster.ok(R"(echo true | qsub -W block=true -t 1-2
    echo true | qsub -W block=true,depend=afterokarray:1[]
    echo true | qsub -W depend=afternotokarray:1[])");
  CHECK(cluster.ended("3").at("reason") == "dependency");
  CHECK_THAT(cluster.ok("qstat -f -1 3"), Contains("comment = Job ") && Contains("job 1"));
}

TEST_CASE("reported: a node is free only when every process of its job has gone") {
  const Cluster cluster;
  cluster.write("leaves", "cd $PBS_O_WORKDIR; (trap '' TERM; setsid sleep 600 & echo $! > pid)\n");
  cluster.ok(
      R"(qsub -n -K 1 leaves; echo '! kill -0 $(cat $PBS_O_WORKDIR/pid)' | qsub -W block=true)");
  CHECK_FALSE(is_alive(cluster.pid_in("pid")));
}

TEST_CASE("reported: a silent or broken node stalls nobody, and costs no job") {
  NEEDS_SITE();
  Site site(2);
  site.ok("mkdir -m 1777 gone");
  site.add_node("broken", fmt::format("tmpdir = \"{}/gone\"\n", site.work().string()));
  site.ok("rmdir gone");
  site.as_ann("echo 'await go' | qsub -l nodes=n1:ppn=4");
  REQUIRE(site.reaches("1", "running"));
  site.cut_off("n1");
  site.as_ann("echo true | qsub -t 1-20 -W block=true -o /dev/null -j oe");
  CHECK(site.as_ann("qselect -s R; showq -r | awk '/Running/ { print $1 }'") == "1.head\n1");
  CHECK_THAT(site.as_ann("pbsnodes broken"), Contains("/gone"));
}

TEST_CASE("reported: output goes straight to its file, whatever the path or the line ends") {
  const Cluster cluster;
  cluster.write(
      "job", "#!/bin/bash\r\n#PBS -d a,b -j oe\r\necho ${PWD##*/} $DROVER_ATTEMPT; await go\r\n");
  cluster.ok("mkdir a,b; qsub job");
  CHECK(cluster.comes_to_hold("job.o1", "a,b 1\n"));
  cluster.ok("qrerun 1");
  CHECK(cluster.comes_to_hold("job.o1", "a,b 2\n"));
  CHECK(cluster.ok("find $DROVER_DIR -path '*/kept/*' -type f").empty());
}

TEST_CASE("reported: a job that a limit blocks is given no start time") {
  const Cluster cluster("[users.\"*\"]\nlimits = { jobs = 1 }\n");
  cluster.ok("echo 'await go' | qsub; echo true | qsub -l walltime=876000:00:00");
  REQUIRE(cluster.reaches("1", "running"));
  CHECK_THAT(cluster.refused("showstart 2"), Contains("cannot determine start time"));
  CHECK_THAT(cluster.ok("showq"), EndsWith("Idle Jobs: 0   Blocked Jobs: 1"));
}

}  // namespace drover::test
