#include "tests/support/site.hpp"

namespace drover::test {
namespace {

constexpr const char* kShortLease = "lease = 3\n";

/// Each attempt writes its number to "beats" twenty times a second until "go" appears.
void submit_beating_job(const Site& site, const std::string& options) {
  site.write("job",
             "#!/bin/sh\nuntil [ -e go ]; do echo $DROVER_ATTEMPT >> beats; sleep 0.05; done; echo "
             "attempt $DROVER_ATTEMPT");
  site.as_ann("drover submit " + options + " job; await beats");
}

bool is_frozen(const Site& site, const std::string& node) {
  return site.sh(site.at(node, "root",
                         "grep -qs 'frozen 1' /sys/fs/cgroup/drover-*/*/cgroup.events || pgrep -u "
                         "ann -r T"))
             .status == 0;
}

bool is_idle(const Site& site, const std::string& node) {
  return site.as_root(node, "pgrep -cu ann; true") == "0";
}

}  // namespace

TEST_CASE("a job on a node that is cut off freezes before it runs elsewhere and never wakes") {
  NEEDS_SITE();
  const Site site(2, kShortLease, GENERATE("", "cgroup = \"off\""));
  submit_beating_job(site, "--output ~/out");
  site.cut_off("n1");
  REQUIRE(site.node_reaches("n1", "suspect"));
  CHECK_THAT(site.as_ann("drover run -- hostname"), Contains("\nn2\n"));
  REQUIRE(eventually([&] { return site.read("beats").ends_with("2\n"); }));
  CHECK(is_frozen(site, "n1"));
  site.reconnect("n1");
  REQUIRE(site.node_reaches("n1", "up"));
  CHECK(is_idle(site, "n1"));
  CHECK(site.as_ann("touch go; drover wait 1; uniq beats; cat ~/out") == "1\n2\nattempt 2");
  CHECK(site.as_root("n1", "find /var/lib/drover/kept -mindepth 2 -type f").empty());
}

TEST_CASE("a job that is not rerunnable runs on while its node is cut off") {
  NEEDS_SITE();
  const Site site(2, kShortLease);
  submit_beating_job(site, "--no-rerun");
  site.as_ann("drover submit -- sh -c 'touch witness$DROVER_ATTEMPT; await go'; await witness1");
  site.cut_off("n1");
  REQUIRE(site.appears("witness2"));
  const size_t beats = site.read("beats").size();
  CHECK(eventually([&] { return site.read("beats").size() > beats; }));
  site.write("go", "");
  site.reconnect("n1");
  CHECK(site.ended("1").at("state") == "succeeded");
  CHECK(site.ok("uniq beats") == "1");
}

TEST_CASE("a server that is down past the lease kills no job and frozen time spends no limit") {
  NEEDS_SITE();
  const Site site(1, kShortLease, GENERATE("", "cgroup = \"off\""));
  submit_beating_job(site, "--time 8s");
  site.as_ann(
      "drover submit --no-rerun -- sh -c 'touch timing; sleep 9; touch late'; await timing");
  site.kill("head", "server");
  REQUIRE(eventually([&] { return is_frozen(site, "n1"); }));
  REQUIRE(site.appears("late"));
  site.write("go", "");
  site.ok(site.at("head", "drover", "drover up"));
  CHECK(site.ended("1").at("state") == "succeeded");
  CHECK(site.job("1").at("attempts") == "1");
  CHECK(site.ended("2").at("state") == "succeeded");
}

TEST_CASE("a job freezes without its agent and thaws under one that has been upgraded") {
  NEEDS_SITE();
  const Site site(1, kShortLease);
  site.as_root("n1",
               "mkdir /tmp/bin; cp /mnt/programs/drover{,-agent,-door,-supervisor} /tmp/bin; "
               "drover down; /tmp/bin/drover up");
  submit_beating_job(site, "");
  const std::string supervisor = site.as_root("n1", "pgrep -x drover-supervis");
  site.kill("n1", "agent");
  site.kill("head", "server");
  REQUIRE(eventually([&] { return is_frozen(site, "n1"); }));
  site.as_root("n1",
               "install /mnt/programs/drover-{agent,supervisor} /tmp/bin; drover down; setsid "
               "/tmp/bin/drover up >/dev/null 2>&1 &");
  site.ok(site.at("head", "drover", "drover up"));
  CHECK(site.as_ann("touch go; drover wait 1; uniq beats") == "1");
  CHECK(eventually(
      [&] { return site.sh(site.at("n1", "root", "test -e /proc/" + supervisor)).status != 0; }));
  site.as_ann("drover run -- true");
}

TEST_CASE("a node that reboots reports its jobs lost at once") {
  NEEDS_SITE();
  Site site(1);
  submit_beating_job(site, "");
  site.as_ann("drover submit --no-rerun -- sh -c 'touch started; await go'; await started");
  site.power_off("n1");
  site.boot("n1");
  site.as_root("n1", "drover up");
  CHECK_THAT(site.ended("2").at("detail"), Contains("node n1 restarted"));
  site.write("go", "");
  CHECK(site.ended("1").at("attempts") == "2");
}

TEST_CASE("a parallel job whose node dies is stopped everywhere and runs again") {
  NEEDS_SITE();
  const std::string victim = GENERATE("n1", "n2");
  Site site(3, kShortLease);
  site.write("job",
             "#!/bin/sh\npbsdsh sh -c \"echo $DROVER_ATTEMPT >> $PWD/beats; await go; true\"");
  site.as_ann("drover submit --nodes 2 job");
  REQUIRE(eventually([&] { return site.read("beats") == "1\n1\n"; }));
  site.power_off(victim);
  REQUIRE(eventually([&] { return site.read("beats") == "1\n1\n2\n2\n"; }));
  CHECK(site.as_root(victim == "n1" ? "n2" : "n1", "pgrep -cu ann -f '^sh -c echo 1'; true") ==
        "0");
  site.write("go", "");
  CHECK(site.ended("1").at("state") == "succeeded");
}

TEST_CASE("with leases off only an operator gives up a node's jobs") {
  NEEDS_SITE();
  const Site site(2, "lease = \"off\"");
  submit_beating_job(site, "");
  site.kill("n1", "agent");
  REQUIRE(site.node_reaches("n1", "down"));
  CHECK_THAT(site.as_ann("drover why 1"), Contains("running") && Contains("drover abandon"));
  CHECK_THAT(site.refused(site.at("head", "mia", "drover remove n1")), Contains("still has jobs"));
  site.as_root("n1", "pkill -STOP -u ann");
  site.ok(site.at("head", "olga", "drover abandon n1"));
  REQUIRE(eventually([&] { return site.read("beats").ends_with("2\n"); }));
  site.as_root("n1", "drover up");
  REQUIRE(site.node_reaches("n1", "up"));
  CHECK(is_idle(site, "n1"));
  CHECK(site.ok("uniq beats") == "1\n2");
}

TEST_CASE("a clock that jumps neither stops nor repeats a job nor erases history") {
  NEEDS_SITE();
  const auto [host, user] =
      GENERATE(table<std::string, std::string>({{"head", "drover"}, {"n1", "root"}}));
  const Site site(1, std::string(kShortLease) + "history = \"1d\"");
  site.write("shift", "0");
  site.ok(site.at(host, user,
                  "drover down; ASAN_OPTIONS=verify_asan_link_order=0 CLOCK_SHIFT_FILE=$PWD/shift "
                  "LD_PRELOAD=/mnt/programs/libclock_shift.so drover up"));
  site.as_ann("drover run -- true");
  submit_beating_job(site, "--time 10m");
  for (const char* seconds : {"31536000", "-31536000"}) {
    site.write("shift", seconds);
    site.as_ann("drover run --time 1m -- sleep 3");  // As long as the lease.
  }
  site.ok("echo 0 > shift; touch go");
  const Fields job = site.ended("2");
  CHECK(job.at("state") + job.at("attempts") == "succeeded1");
  CHECK(std::stod(job.at("ended")) - std::stod(job.at("started")) == Approx(300).margin(294));
  CHECK(site.job("1").at("state") == "succeeded");
}

TEST_CASE("a stuck agent delays no other node's jobs") {
  NEEDS_SITE();
  const Site site(2);
  site.as_root("n1", "kill -STOP $(cat /var/lib/drover/agent.pid)");
  site.ok("{ echo '#!/bin/sh'; head -c 3M /dev/zero | tr '\\0' '#'; } > big");
  site.as_ann(
      "drover submit --array 1-4 big; drover wait $(drover submit --array 1-50 --output /dev/null "
      "-- true)");
  CHECK(site.job("1").at("state") == "running");
  site.as_root("n1", "kill -CONT $(cat /var/lib/drover/agent.pid)");
  CHECK(site.ended("1").at("state") == "succeeded");
}

}  // namespace drover::test
