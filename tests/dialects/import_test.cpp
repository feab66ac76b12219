#include <cstdlib>

#include "os/host.hpp"
#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// Skips the test if the configuration files of real sites are not available.
#define NEEDS_SITE_FILES()                                       \
  if (!std::filesystem::exists(site_file("README.md"))) {        \
    skip("DROVER_TEST_DATA does not name a folder with sites/"); \
    return;                                                      \
  }

std::string site_file(const std::string& name) {
  return os::variable("DROVER_TEST_DATA").value_or("/nonexistent") + "/sites/" + name;
}

/// The verdict on the first line of the report that has `text` in it.
std::string verdict_on(const std::string& report, const std::string& text) {
  for (const Fields& finding : parse_list(report)) {
    if (finding.at("text").find(text) != std::string::npos) {
      return finding.at("verdict");
    }
  }
  return "not reported";
}

/// Imports a real site's files. `renaming` is a sed script that turns some of its users into ann
/// and bob, who have accounts on the test's hosts.
std::string import_site(const Site& site, const std::string& letter, const std::string& renaming) {
  for (const char* kind : {"qmgr.txt", "maui.cfg"}) {
    site.ok(fmt::format("sed '{}' {}.{} > {}", renaming, site_file(letter), kind, kind));
  }
  return site.ok(site.at("head", "drover",
                         "drover import torque --qmgr qmgr.txt --maui maui.cfg --install --json"));
}

std::string listed_job(int number, const std::string& owner, const std::string& state,
                       const std::string& more, const std::string& folder) {
  return fmt::format(
      "<Job><Job_Id>{0}.old</Job_Id><Job_Name>j{0}</Job_Name><Job_Owner>{1}@login</Job_Owner>"
      "<job_state>{2}</job_state><queue>batch</queue><qtime>1700000{0}</qtime>"
      "<Output_Path>login:{4}/j{0}.out</Output_Path><Join_Path>oe</Join_Path><Resource_List>"
      "<nodes>1:ppn=2</nodes><nodect>1</nodect><walltime>01:00:00</walltime></Resource_List>"
      "<Variable_List>PBS_O_WORKDIR={4},LIST=a,b</Variable_List>{3}</Job>",
      number, owner, state, more, folder);
}

}  // namespace

TEST_CASE("an import reports every line and writes a commented configuration") {
  const Sandbox box;
  box.write("server",
            "\xEF\xBB\xBF"
            "create queue q\r\nset queue q enabled = True\r\n\r\n"
            "set server log_events = 511\r\nset queue q disallowed_types = interactive\r\n");
  box.write("maui.cfg",
            "QUEUETIMEWEIGHT\t3 # a comment\nBYPASSWEIGHT 5\nUSERCFG[ann] MAXJOB=2,4 PDEF=x\n");
  CHECK_THAT(box.refused("drover import torque --maui /dev/null"), Contains("sets nothing"));
  CHECK_THAT(box.refused("drover import torque --nodes /dev/null"), Contains("lists no nodes"));
  box.write("nodes", "n[08-10] np=8 fast\n");
  const std::string report =
      box.ok("drover import torque --qmgr server --maui maui.cfg --nodes nodes --json");
  CHECK(parse_list(report).size() == 9);
  CHECK(verdict_on(report, "create queue") == "carried over");
  CHECK(verdict_on(report, "log_events") == "without effect");
  for (const char* text : {"disallowed_types", "BYPASSWEIGHT", "PDEF"}) {
    CHECK(verdict_on(report, text) == "unsupported");
  }
  CHECK_THAT(box.read("drover.toml"),
             Matches("[^]*\nlimits.jobs = \\[2, 4\\] +# maui.cfg:3\n[^]*") &&
                 Contains("# Unsupported, server:5") && Contains("[nodes.n09]"));
}

TEST_CASE("waiting jobs are imported once, as they were") {
  NEEDS_SITE();
  const Site site(1);
  const std::string here = site.work();
  site.write("jobs.xml",
             "<Data>" + listed_job(100, "ann", "R", "", here) +
                 listed_job(101, "ann", "H", "<Hold_Types>u</Hold_Types>", here) +
                 listed_job(102, "bob", "H", "<depend>afterok:101.old@old</depend>", here) +
                 listed_job(103, "ann", "H", "<depend>afterany:100.old@old</depend>", here) +
                 listed_job(104, "ann", "H", "<Hold_Types>o</Hold_Types>", here) + "</Data>");
  site.ok(
      "mkdir scripts; for n in 101 102 103 104; do echo 'echo $USER $PBS_JOBID $PBS_NP $LIST' > "
      "scripts/$n.old.SC; done");
  const std::string import = "drover import torque --jobs jobs.xml --scripts scripts --json";
  CHECK(site.sh(site.at("login", "bob", import)).status == 1);
  const Ran partial = site.sh("mv scripts/101.old.SC .; " + site.at("head", "root", import) +
                              "; mv 101.old.SC scripts");
  CHECK(verdict_on(partial.out, "j102") == "unsupported");
  CHECK(verdict_on(site.as_root("head", import), "j102") == "carried over");
  CHECK(verdict_on(site.as_root("head", import), "j102") == "without effect");

  CHECK(site.as_ann("qstat | awk 'NR > 2 { print $1, $3, $5 }' | xargs") ==
        "101.head ann H 102.head bob H 103.head ann H 104.head ann H");
  CHECK(site.job("101").at("submitted") == "1700000101");
  CHECK(site.sh(site.at("login", "ann", "qrls 104")).status == 159);
  CHECK_THAT(site.as_ann("qstat -f -1 103"),
             Contains("Hold_Types = o") && Contains("hold_reason = held, since"));
  site.as_ann("qrls 101 && drover wait 102");
  CHECK(site.read("j102.out") == "bob 102.head 2 a,b\n");
  CHECK(verdict_on(site.as_root("head", import), "j101") == "without effect");
  CHECK(site.as_ann("qsub -- /bin/true") == "105.head");
}

TEST_CASE("an imported job whose owner cannot write its output is held until that is mended") {
  NEEDS_SITE();
  const Site site(1);
  const std::string here = site.work();
  site.ok("mkdir -m 700 bobs; chown 2002 bobs; mkdir scripts");
  site.ok("for n in 101 102 103 104; do echo 'echo ran' > scripts/$n.old.SC; done");
  // The last job's folder is on the login host alone, so the importing host cannot judge it.
  site.as_ann("mkdir ~/results");
  site.write("jobs.xml", "<Data>" + listed_job(101, "ann", "Q", "", here + "/bobs") +
                             listed_job(102, "bob", "Q", "", here + "/bobs") +
                             listed_job(103, "ann", "H", "<depend>afterok:101.old</depend>", here) +
                             listed_job(104, "ann", "Q", "", "/home/ann/results") + "</Data>");
  site.as_root("head", "chmod 500 /home/ann");
  CHECK_THAT(site.as_root("head", "drover import torque --jobs jobs.xml --scripts scripts"),
             Contains("(held, since the job could not write to '" + here + "/bobs/j101.out'"));
  CHECK(site.ended("102").at("state") == "succeeded");
  CHECK(site.ended("104").at("state") == "succeeded");
  CHECK(site.job("101").at("state") == "held");
  CHECK_THAT(site.as_ann("qstat -f -1 101"), Contains("hold_reason = held, since the job could"));
  CHECK_THAT(site.ok(site.at("login", "bob", "qstat -f -1 101")), !Contains("/bobs"));

  site.as_ann("qalter -o mended 101");
  site.as_manager("qrls -h o 101");
  CHECK(site.ended("103").at("state") == "succeeded");
  CHECK(site.read("mended") == "ran\n");
}

TEST_CASE("accounting logs seed fairshare once") {
  const Cluster cluster;
  const int64_t end = whole_seconds(os::now().time_since_epoch()) - 60;
  cluster.write(
      "logs/20270101",
      fmt::format("01/01/2027 00:00:00;E;7.old;user=ann group=lab queue=batch qtime={0} start={0} "
                  "end={1} Resource_List.walltime=02:00:00 exec_host=n1/0-9 Exit_status=0\n",
                  end - 3600, end));
  cluster.ok("drover import torque --accounting logs && drover import torque --accounting logs");
  cluster.ok("drover down && drover up");
  const Fields ann = parse_list(cluster.ok("drover fairshare --json")).at(0);
  CHECK(ann.at("name") == "ann");
  CHECK(std::stod(ann.at("core_seconds")) == Approx(36000).epsilon(0.02));
}

TEST_CASE("the routing site sends jobs where its notes say") {
  NEEDS_SITE_FILES();
  const Sandbox cluster;
  cluster.ok("drover up --slots 8 --mem 8G");
  cluster.ok("drover import torque --install --qmgr " + site_file("routing.qmgr.txt"));
  cluster.write("job", "#PBS -q routing\nawait go\n");
  cluster.ok(
      "for l in 4,walltime=1:00:00 1,walltime=100:00:00 1,walltime=60; do qsub -l procs=$l job; "
      "done");
  CHECK(cluster.ok("qstat | awk 'NR > 2 { print $6 }' | xargs") == "P16 serial P16");
  CHECK(cluster.sh("qsub -l procs=2,walltime=100:00:00 job").status == 193);
  CHECK_THAT(cluster.ok("drover why 3"), Contains("limit"));
}

TEST_CASE("the large site has all its nodes and cores") {
  NEEDS_SITE_FILES();
  const Cluster cluster;
  CHECK_THAT(cluster.ok("drover import torque --install --nodes " + site_file("large.nodes")),
             EndsWith("829 carried over, 0 without effect, 0 unsupported."));
  CHECK(cluster.ok("pbsnodes -a | awk '/^[^ ]/ { own = $1 == \"'$(hostname)'\" } $1 == \"np\" && "
                   "!own { ++nodes; cores += $3 } END { print nodes, cores }'") == "829 7872");
  cluster.ok("qsub -l nodes=100:ppn=8:sl5 -- /bin/true");
  CHECK(cluster.sh("qsub -l nodes=900 -- /bin/true").status == 190);
}

TEST_CASE("site a keeps each queue's nodes, access list and limits") {
  NEEDS_SITE_FILES();
  NEEDS_SITE();
  Site site(0);
  site.add_node("compute-1-0");
  site.add_node("compute-2-0");
  import_site(site, "a", "s/user3/ann/; s/user4/bob/; s/bob]=8/bob]=2/");
  CHECK(site.as_ann("qsub -- /bin/true; qsub -q core64-6272 -- /bin/true") == "319.head\n320.head");
  CHECK(site.ended("319").at("hosts") == R"(["compute-1-0"])");
  CHECK(site.ended("320").at("hosts") == R"(["compute-2-0"])");
  CHECK(site.sh(site.at("login", "bob", "qsub -q core64-6272 -- /bin/true")).status == 176);
  site.ok(
      site.at("login", "bob", "for i in 1 2 3; do echo 'await go' | qsub -l walltime=3600; done"));
  REQUIRE(site.reaches("322", "running"));
  const Fields why = parse_object(site.as_ann("drover why --json 323"));
  CHECK_THAT(why.at("cause"), Contains("limit"));
  // 1000 for the expansion factor, and 50 for each point by which bob is off his target of 5%.
  CHECK(std::stod(why.at("priority")) == Approx(1000 + (50 * (5 - 100))).margin(60));
}

TEST_CASE("site b ranks classes by their targets") {
  NEEDS_SITE_FILES();
  const Cluster cluster;
  cluster.ok(fmt::format("drover import torque --install --maui {} --nodes {}",
                         site_file("b.maui.cfg"), site_file("b.nodes")));
  cluster.ok(
      "qmgr -c 's s scheduling = False'; for q in grid large small medium; do qsub -q $q -- "
      "/bin/true; done");
  CHECK(cluster.ok("diagnose -p | awk '/^[0-9]/ { print $1, int($2 / 10) }' | xargs") ==
        "2 400 4 200 3 20 1 2");
  CHECK_THAT(cluster.ok("drover config --only planner"),
             Matches("[^]*depth +2 [^]*") && Contains("nearest"));
  CHECK_THAT(cluster.ok("pbsnodes node021"), Contains("np = 12"));
}

TEST_CASE("site e has no fairshare, and puts batch first within each user's limit") {
  NEEDS_SITE_FILES();
  NEEDS_SITE();
  const Site site(3);
  const std::string report = import_site(site, "e", "s/user4/bob/");
  CHECK(verdict_on(report, "PSDEDICATED") == "without effect");
  CHECK_THAT(site.read(site.file_on("head", "/var/lib/drover/drover.toml")),
             Matches("[^]*\nfairshare = 0 [^]*") && !Contains("target_points"));
  site.as_ann("echo 'await go' | qsub -t 1-11");
  REQUIRE(site.reaches("18315[10]", "running"));
  CHECK(site.job("18315[11]").at("state") == "queued");
  CHECK(site.job("18315").at("time_limit") == "3600");
  site.ok(site.at("login", "bob",
                  "for q in new batch; do echo 'await go' | qsub -q $q -l nodes=3:ppn=4; done"));
  CHECK(site.as_ann("showq -i | awk '/Idle  / { print $1 }' | xargs") == "18317 18316");
}

}  // namespace drover::test
