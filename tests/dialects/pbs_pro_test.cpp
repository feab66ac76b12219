#include <nlohmann/json.hpp>

#include "tests/support/site.hpp"

namespace drover::test {

TEST_CASE("PBS Pro's options run a command and wait for it") {
  const Cluster cluster;
  const Ran ran =
      cluster.sh("qsub -P proj -W block=true -o out -- /bin/sh -c 'echo \"$0\"; exit 3' 'a b'");
  CHECK(ran.status == 3);
  CHECK(ran.out == pbs_id("1") + "\n");
  CHECK(cluster.read("out") == "a b\n");

  const auto job = nlohmann::json::parse(cluster.ok("qstat -x -f -F json 1"))["Jobs"][pbs_id("1")];
  CHECK(job.at("job_state") == "F");
  CHECK(job.at("Exit_status") == 3);
  CHECK(job.at("project") == "proj");
  CHECK(cluster.sh("qstat -f -F json 1").status == 35);
  CHECK_FALSE(nlohmann::json::parse(cluster.ok("qstat -f -F json")).contains("Jobs"));
}

TEST_CASE("PBS Pro is spoken only on request") {
  const Cluster cluster;
  cluster.ok("echo 'sleep 600' | qsub -l walltime=1 -J 1-2; drover wait");
  CHECK_THAT(cluster.ok("pbsnodes --version"), StartsWith("Version: 6.1.3") && !Contains("PBSPro"));
  CHECK_THAT(cluster.ok("qstat -x 1"), StartsWith("<?xml"));
  CHECK_THAT(cluster.ok("DROVER_PBS_PRO=1 pbsnodes --version"), Contains("PBSPro"));
  CHECK_THAT(cluster.ok("DROVER_PBS_PRO=1 qstat -x -f '1[2]'"), Contains("Exit_status = -29\n"));
}

TEST_CASE("select and place decide the nodes and the node file") {
  NEEDS_SITE();
  const Site site(2);
  site.write("job", "echo $(cat $PBS_NODEFILE) $NCPUS\n");
  site.as_ann(R"(qsub -l select=2:ncpus=2:mpiprocs=2 -l place=scatter job && drover wait
    qsub -l select=2:ncpus=2 -l place=pack job && drover wait)");
  CHECK(site.read("job.o1") == "n1 n1 n2 n2 2\n");
  CHECK_THAT(site.read("job.o2"), Matches("(n.) \\1 2\n"));
}

TEST_CASE("any bytes pass through qsub -V and qstat") {
  const Cluster cluster;
  cluster.write("job", R"(printf '%s|' "$COMMAS" "$LINES_" "$BYTES" "$MARKUP"; greet)");
  cluster.ok(R"(greet() { echo 'a, "b"'; }; export -f greet
    COMMAS='a,b=c\' LINES_=$'1\n\t2' BYTES=$'\xff\x01' MARKUP='<&>]]>' qsub -h -V job)");

  const auto job = nlohmann::json::parse(cluster.ok("qstat -f -F json"))["Jobs"][pbs_id("1")];
  const auto& variables = job.at("Variable_List");
  CHECK(variables.at("COMMAS") == "a,b=c\\");
  CHECK(variables.at("LINES_") == "1\n\t2");
  CHECK(variables.at("BYTES") == "\\xff\\x01");
  CHECK(job.at("Escaped_Variables") == nlohmann::json{"BYTES"});
  CHECK_THAT(variables.at("BASH_FUNC_greet%%").get<std::string>(), Contains("echo 'a, \"b\"'"));
  CHECK_THAT(cluster.ok("qstat -f -1"),
             Contains(R"(BYTES=\xff\x01,COMMAS=a\,b=c\\,)") && Contains(R"(LINES_=1\x0a\x092,)"));
  CHECK_THAT(cluster.ok("qstat -x"), Contains("MARKUP=&lt;&amp;&gt;]]&gt;,") && !Contains("\x01"));

  cluster.ok("qrls 1; drover wait 1");
  CHECK(cluster.read("job.o1") == "a,b=c\\|1\n\t2|\xff\x01|<&>]]>|a, \"b\"\n");
}

TEST_CASE("only its owner sees a job's variables") {
  NEEDS_SITE();
  const Site site(1);
  site.as_ann("echo true | qsub -h -v TOKEN=hush");
  CHECK_THAT(site.as_ann("qstat -f -1"), Contains("TOKEN=hush"));
  CHECK_THAT(
      site.ok(site.at("login", "bob", "qstat -f -1; qstat -x; qstat -f -F json; tracejob 1")),
      Contains("ann") && !Contains("hush"));
  CHECK_THAT(site.as_manager("qstat -f -1"), !Contains("hush"));

  site.as_manager("qmgr -c 'set server query_other_jobs = False'");
  CHECK(site.ok(site.at("login", "bob", "qstat; qselect; squeue -h; showq -b | grep ann || true"))
            .empty());
  CHECK_THAT(site.refused(site.at("login", "bob", "checkjob 1")), Contains("cannot locate"));
  CHECK_THAT(site.as_manager("qstat"), Contains("ann"));
}

TEST_CASE("PBS Pro's ncpus sets the number of threads and ngpus asks for GPUs") {
  const Sandbox box;
  box.write(box.cluster() / "host.toml", R"(gpus = ["t4", "t4"])");
  box.ok("drover up --slots 4");
  box.write("job", "echo $NCPUS $OMP_NUM_THREADS $CUDA_VISIBLE_DEVICES\n");
  for (const auto& [options, shown] : {std::pair("-l ncpus=4 -l ngpus=1", "4 4 0\n"),
                                       {"-l select=1:ncpus=4", "4 4\n"},
                                       {"-l select=1:ncpus=4:mpiprocs=2", "4 2\n"},
                                       {"-l select=1:ncpus=4:ompthreads=3", "3 3\n"},
                                       {"-l select=2:ncpus=2", "2 2\n"},
                                       {"-l ncpus=4 -v OMP_NUM_THREADS=1", "4 1\n"},
                                       {"-l nodes=1:ppn=4", "\n"}}) {
    box.ok(fmt::format("qsub -W block=true -o out {} job", options));
    CHECK(box.read("out") == shown);
  }
}

TEST_CASE("a job runs with the group that it names") {
  NEEDS_SITE();
  const Site site(1);
  const std::string group = site.as_ann("id -Gn | awk '{ print $NF }'");
  REQUIRE(group != site.as_ann("id -gn"));
  site.write("job", "#!/bin/sh\nid -gn\n");
  site.as_ann(fmt::format(
      "qsub -W group_list={0} -o pbs job; drover submit --group {0} --output own job; drover wait",
      group));
  CHECK(site.read("pbs") == group + "\n");
  CHECK(site.read("own") == group + "\n");
  CHECK(site.as_ann("stat -c %G pbs own | xargs") == group + " " + group);
}

}  // namespace drover::test
