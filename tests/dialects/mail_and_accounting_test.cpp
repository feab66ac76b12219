#include <csignal>

#include "os/host.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("mail goes through sendmail at the points that a job names") {
  const Cluster cluster("[mail]\nfrom = \"adm\"\ndomain = \"example.org\"\n");
  cluster.ok(R"(echo true | qsub
    echo 'sleep 600' | qsub -m n -l walltime=1
    echo true | qsub -m f
    drover wait
    echo 'exit 3' | qsub -m be -M ann,bob@example.net -N $'caf\xc3\xa9'
    drover wait
    echo 'sleep 600' | qsub -l walltime=1)");
  REQUIRE(cluster.comes_to_hold("../mailbox", "Exit_status=-11"));
  CHECK(cluster.ok("sed -n 's/^Subject: PBS JOB //p' ../mailbox") ==
        fmt::format("{0}\n{0}\n{1}", pbs_id("4"), pbs_id("5")));
  CHECK_THAT(cluster.read("../mailbox"),
             StartsWith("sendmail -oi -f adm ann@example.org bob@example.net\nFrom: adm\n") &&
                 Contains("Job Name:   caf\u00e9\n") && Contains("Begun execution") &&
                 Contains("Exit_status=3\n") &&
                 Contains("To: " + os::own_account().name + "@example.org\n"));
  for (const char* address : {"-oQ/tmp", "'|cat'", "/tmp/file", "$'a\\nBcc: b'"}) {
    CHECK_THAT(cluster.refused(fmt::format("echo true | qsub -M {}", address)), Contains("-M"));
  }
}

TEST_CASE("accounting logs are Torque's, and the simulator reads them") {
  const Cluster cluster("accounting = \"accounting\"\n");
  cluster.ok(R"(echo 'sleep 1; exit 3' | qsub -A lab -l nodes=1:ppn=2,walltime=60
    drover wait; drover submit --hold --name 'a b;c=d' -- true; qdel 2)");
  REQUIRE(
      eventually([&] { return cluster.sh("grep -q ';D;' $DROVER_DIR/accounting/*").status == 0; }));
  CHECK(cluster.ok("cat $DROVER_DIR/accounting/* | cut -d';' -f2 | xargs") == "Q S E Q D");
  CHECK_THAT(
      cluster.ok("grep -h ';E;' $DROVER_DIR/accounting/*"),
      Matches(R"(\d\d/\d\d/\d{4} \d\d:\d\d:\d\d;E;1\.\S+;user=\S+ group=\S+ account=lab )"
              R"(jobname=STDIN queue=batch ctime=\d+ qtime=\d+ etime=\d+ start_count=1 )"
              R"(start=\d+ owner=\S+ exec_host=\S+/0-1 Resource_List.nodect=1 )"
              R"(Resource_List.nodes=1:ppn=2 Resource_List.walltime=00:01:00 session=0 )"
              R"(total_execution_slots=2 unique_node_count=1 end=\d+ Exit_status=3 )"
              R"(resources_used.cput=\S+ resources_used.mem=\d+kb resources_used.walltime=\S+)"));
  CHECK_THAT(cluster.ok("drover sim --cores 4 --policy easy $DROVER_DIR/accounting/*"),
             Contains("1 job"));
  CHECK_THAT(cluster.ok("tracejob 1"), Contains("Job: " + pbs_id("1")) &&
                                           Contains("  S    Job Run") && Contains("  A    user="));
  CHECK(cluster.sh("tracejob 9").status == 153);
}

TEST_CASE("each job has one accounting record however often the server is killed") {
  const Cluster cluster("accounting = \"accounting\"\n");
  for (int round = 0; round < 5; ++round) {
    cluster.ok("drover submit --array 1-40 --output /dev/null -- true");
    REQUIRE(cluster.reaches(fmt::format("{}[{}]", round + 1, 1 + (round * 8)), "succeeded"));
    cluster.kill("server", SIGKILL);
    cluster.ok("drover up");
  }
  const std::string ends = "cat $DROVER_DIR/accounting/* | grep ';E;' | cut -d';' -f3 | sort";
  CHECK(eventually([&] { return cluster.sh(ends + " -u | wc -l").out == "200\n"; }));
  CHECK(cluster.ok(ends + " | uniq -d").empty());
}

}  // namespace drover::test
