#include "os/host.hpp"
#include "tests/support/site.hpp"

namespace drover::test {
namespace {

/// Job 1 runs on 3 of the 4 cores, 2 and 3 wait, and 4 is held.
class BusyCluster : public Cluster {
 public:
  BusyCluster() {
    write("job", "await go; echo $PBS_JOBID >> $PBS_O_WORKDIR/order\n");
    ok("qsub -l ncpus=3,walltime=1:00:00 job");
    REQUIRE(reaches("1", "running"));
    ok("qsub -l ncpus=4,walltime=26:00:00 job; qsub -l ncpus=4,walltime=60 job; qsub -h job");
  }
};

}  // namespace

TEST_CASE("showq has Maui's sections and totals") {
  const BusyCluster cluster;
  const std::string user = fmt::format("{:>8}", os::own_account().name);
  CHECK_THAT(
      cluster.ok("showq"),
      StartsWith("ACTIVE JOBS--------------------\nJOBNAME            USERNAME      STATE  PROC   "
                 "REMAINING            STARTTIME\n\n1                  " +
                 user + "    Running     3") &&
          Contains("     1 Active Job       3 of    4 Processors Active (75.00%)\n") &&
          Contains("2                  " + user + "       Idle     4  1:02:00:00  ") &&
          Contains("   UserHold     1    INFINITY  ") &&
          EndsWith("Total Jobs: 4   Active Jobs: 1   Idle Jobs: 2   Blocked Jobs: 1"));
}

TEST_CASE("showq -b has the blocked jobs of the whole listing") {
  const BusyCluster cluster;
  const std::string blocked = " | sed -n '/^BLOCKED/,$p' | awk '/^[0-9]/ { print $1 }' | xargs";
  CHECK(cluster.ok("showq -b" + blocked) == "4");
  // Job 2 has the promise, which must not count against job 3.
  cluster.ok("drover config set users.$(id -un).limits.cores 7");
  CHECK(cluster.ok("showq -b" + blocked) == "4");
  cluster.ok(
      "drover config set users.$(id -un).limits.cores 6; qsub -t 1-2 -l ncpus=4 job; qhold '5[2]'");
  CHECK(cluster.ok("showq" + blocked) == "2 3 4 5[1] 5[2]");
  CHECK(cluster.ok("diagnose -q" + blocked + " -n 1 | sort | xargs") == "2 3 4 5[1] 5[2]");
  CHECK(cluster.ok("showq -b -u nobody" + blocked).empty());
}

TEST_CASE("checkjob, showstart and showbf explain the wait") {
  const BusyCluster cluster;
  CHECK_THAT(cluster.ok("checkjob 2"), StartsWith("checking job 2\n\nState: Idle\nCreds:  user:") &&
                                           Contains("Total Tasks: 4") &&
                                           Contains("job cannot run in partition DEFAULT ("));
  CHECK_THAT(cluster.ok("checkjob 1"), Contains("Allocated Nodes:\n[" + os::host_name() + ":3]"));
  CHECK(cluster.refused("checkjob 9") == "ERROR:  cannot locate job '9'\n");
  CHECK_THAT(
      cluster.ok("showstart 2"),
      Matches("job 2 requires 4 procs for 1:02:00:00\nEarliest start in +0[01]:[05][0-9]:[^]*"));
  CHECK_THAT(cluster.refused("showstart 4"), Contains("cannot determine start time"));
  CHECK_THAT(cluster.ok("showbf"), Matches("backfill window[^]*  1 proc available for +0[01]:.*"));
  CHECK_THAT(cluster.ok("showbf -d 2:00:00"), EndsWith("no procs available"));
  CHECK_THAT(cluster.ok("checknode $(hostname)"), Contains("PROCS: 4") && Contains("JobList:  1"));
  CHECK_THAT(cluster.ok("diagnose -n"), Contains("Total Nodes: 1  (Active: 1"));
  CHECK_THAT(cluster.ok("diagnose -f"),
             StartsWith("FairShare Information") && Contains("\nUSER\n"));
}

TEST_CASE("setspri puts a job first, and canceljob and showstats follow") {
  const BusyCluster cluster;
  cluster.ok("setspri 1 3");
  CHECK(cluster.ok("showq -i | awk '/Idle  / { printf $1 }'") == "32");
  CHECK_THAT(cluster.ok("diagnose -p"),
             Contains("PRIORITY*") && Contains("Boost") && Contains("Percent Contribution"));
  CHECK(cluster.ok("canceljob 4") == "job '4' cancelled");
  cluster.ok("touch go; drover wait");
  CHECK(cluster.ok("cut -d. -f1 order | xargs") == "1 3 2");
  CHECK_THAT(cluster.ok("showstats"), Matches("[^]*Successful/Completed Jobs: +3/3 [^]*"));
  CHECK_THAT(cluster.ok("showstats -c"), Matches("[^]*\nbatch +0 +0 +3 +100.00 .*"));
}

TEST_CASE("setres keeps nodes for those whom it names") {
  NEEDS_SITE();
  const Site site(2);
  CHECK_THAT(site.refused(site.at("login", "ann", "setres ALL")), StartsWith("ERROR:"));
  CHECK_THAT(site.as_manager("setres -d 1:00:00 -n course -u bob '^n1$'"),
             Contains("reservation 'course' created on 1 node\nn1"));
  site.as_manager("setres -s +30:00 -d 2:00:00 n2");
  CHECK_THAT(site.as_ann("showres"), Matches("[^]*\ncourse +User - [^\n]* 01:00:00 +1/4 [^]*") &&
                                         EndsWith("2 reservations located"));
  site.as_ann("qsub -l walltime=2:00:00 -- /bin/true; qsub -l walltime=60 -- /bin/true");
  site.ok(site.at("login", "bob", "qsub -W x=ADVRES:course -l walltime=60 -- /bin/true"));
  CHECK(site.ended("2").at("hosts") == R"(["n2"])");
  CHECK(site.ended("3").at("hosts") == R"(["n1"])");
  CHECK(site.job("1").at("state") == "queued");
  site.as_manager("releaseres SYSTEM.0");
  CHECK(site.ended("1").at("hosts") == R"(["n2"])");
}

}  // namespace drover::test
