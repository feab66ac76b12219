#include <catch2/catch.hpp>

#include <csignal>

#include "tests/support/site.hpp"

namespace drover::test {
namespace {

void reconfigure(const Cluster& cluster, const std::string& text) {
  cluster.write(cluster.cluster() / "drover.toml", text);
  cluster.ok("drover reload");
}

/// Fills the node with a job that waits for the file `go`. Returns the definition of a shell
/// function: `note NAME OPTIONS...` queues a job that appends NAME to the file `order` when it
/// runs.
std::string block(const Cluster& cluster, const std::string& options = "") {
  REQUIRE(cluster.reaches(cluster.ok("drover submit --cores 4 " + options + " -- await go"),
                          "running"));
  return R"(note() { drover submit --cores 4 "${@:2}" -- sh -c "printf $1 >> order"; }; )";
}

double time_of(const Cluster& cluster, const std::string& job, const std::string& field) {
  return std::stod(cluster.job(job).at(field));
}

}  // namespace

TEST_CASE("a reload changes queues and limits under running jobs and a bad file changes nothing") {
  const Cluster cluster("[users.'*']\nlimits = { cores = 2 }");
  const std::string server = cluster.read(cluster.cluster() / "server.pid");
  cluster.ok("drover submit --array 1-3 -- await go");
  REQUIRE(cluster.reaches("1[2]", "running"));
  CHECK_THAT(cluster.ok("drover why '1[3]'"),
             Contains("hard limit of 2 cores at a time, with 2 cores in use"));
  CHECK_THAT(cluster.refused("drover submit --cores 3 -- true"),
             Contains("can never run") && Contains("only 2 cores"));

  cluster.write(cluster.cluster() / "drover.toml", "\n[users.'*']\nlimits = { cores = [9, 3] }");
  CHECK_THAT(cluster.refused("drover reload"), Contains("drover.toml:3: users.*.limits.cores"));
  CHECK(cluster.state("1[3]") == "queued");

  cluster.write(cluster.cluster() / "drover.toml", "history = '1d'\n[queues.fresh]\n");
  CHECK_THAT(cluster.sh("drover reload").err, Contains("history takes effect only after"));
  CHECK(cluster.reaches("1[3]", "running"));
  CHECK_THAT(cluster.refused("drover submit --cores 5 -- true"), Contains("can never run"));
  CHECK_THAT(cluster.refused("drover submit --queue batch -- true"), Contains("no queue 'batch'"));
  cluster.ok("drover run -- touch go && drover wait 1");
  CHECK(cluster.read(cluster.cluster() / "server.pid") == server);
}

TEST_CASE("a job held by a limit takes no promise") {
  const Cluster cluster("[accounts.small]\nlimits = { jobs = 1 }");
  cluster.ok("drover submit --account small --time 1h -- await go");
  cluster.ok("drover submit --account small --cores 4 --time 1h -- true");
  cluster.ok("drover run --time 9h -- true");
  CHECK(cluster.state("1") == "running");
  CHECK(cluster.state("2") == "queued");
}

TEST_CASE("a soft limit yields only to others who wait") {
  const Cluster cluster("[accounts.a]\nlimits = { cores = [1, 3] }\npriority = 5");
  block(cluster);
  cluster.ok(
      "drover submit --account a --array 1-9 -- await done; drover submit --cores 2 -- await more; "
      "touch go");
  REQUIRE(cluster.reaches("3", "running"));
  REQUIRE(cluster.reaches("2[2]", "running"));
  CHECK_THAT(cluster.ok("drover why '2[3]'"), Contains("soft limit of 1 core"));
  cluster.ok("touch more && drover wait 3");
  REQUIRE(cluster.reaches("2[3]", "running"));
  CHECK_THAT(cluster.ok("drover why '2[4]'"), Contains("hard limit of 3 cores"));
}

TEST_CASE("limits on queued jobs count over all queues and through a restart") {
  const Cluster cluster(
      "[queues.a]\nmax_jobs = 5\n[queues.b]\n[users.'*']\nlimits = { queued = [1, 3] }");
  const std::string note = block(cluster);
  cluster.ok(note + "note a; note b --queue b; drover down; drover up");
  CHECK_THAT(cluster.ok("drover why 3"),
             Contains("not yet in line") && Contains("soft limit of 1 job queued"));
  CHECK_THAT(cluster.refused(note + "note c --array 1-2"), Contains("2 of at most 3 jobs queued"));
  cluster.ok(note + "note c; touch go; drover wait; note d --array 1-3; drover wait");
  CHECK(cluster.read("order") == "abcddd");
}

TEST_CASE("priority comes from credentials and deadlines and boosts and why shows its parts") {
  const Cluster cluster(
      "[priority]\ndeadline = 3000\nfairshare = 0\n[qos.gold]\npriority = 2\n[qos.secret]\nallow = "
      "['nobody']\n[accounts.slow]\npriority = -1");
  const std::string note = block(cluster);
  cluster.ok(note +
             "note a --account slow; note b; note c --qos gold; note d --deadline 1m; note e "
             "--account slow; drover boost 6");
  CHECK_THAT(cluster.ok("drover why 4"),
             Contains("behind 2 queued jobs") && Contains("Priority: 2000 (wait +0, qos +2000)"));
  CHECK_THAT(cluster.refused(note + "note x --qos tin"), Contains("use one of gold, secret"));
  CHECK_THAT(cluster.refused(note + "note x --qos secret"), Contains("not open to"));
  CHECK_THAT(cluster.refused(note + "note x --group no-such"), Contains("not in the group"));
  CHECK_THAT(cluster.refused("drover boost 1"), Contains("already started"));
  cluster.ok("drover down; drover up; touch go; drover wait");
  CHECK(cluster.read("order") == "edcba");
  reconfigure(cluster, "");
  CHECK_THAT(cluster.refused("drover submit --deadline 1h -- true"), Contains("no weight"));
}

TEST_CASE("fairshare outlasts a crash and serves first the account that has used less") {
  const Cluster cluster("[accounts.a]\n[accounts.b]\n[accounts.c]");
  cluster.ok("drover run --account a --cores 4 -- sleep 0.3");
  const auto used_by_a = [&] {
    const std::vector<Fields> branches = parse_list(cluster.ok("drover fairshare --json"));
    return branches.empty() ? 0 : std::stod(branches.front().at("core_seconds"));
  };
  REQUIRE(eventually([&] { return used_by_a() >= 1.2; }));
  const double before = used_by_a();
  cluster.kill("server", SIGKILL);
  cluster.ok("drover up");
  CHECK(used_by_a() == Approx(before).epsilon(0.001));
  const std::string note = block(cluster);
  cluster.ok(note + "note a --account a; note b --account b; touch go; drover wait");
  CHECK(cluster.read("order") == "ba");
  CHECK_THAT(cluster.ok("drover fairshare"), Contains("account") && Contains("halves every 7d"));
}

TEST_CASE("adaptive learns in the live server and kills nothing for a wrong guess") {
  const Cluster cluster("[planner]\npolicy = 'adaptive'\n[users.'*']\nlimits = { jobs = 2 }");
  cluster.ok(
      "drover run --time 2h -- true && drover run --time 2h -- true; drover down; drover up");
  cluster.ok(
      "drover submit --cores 3 --time 1h -- await go; drover submit --cores 4 --account other "
      "--time 1h -- true");
  CHECK_THAT(cluster.ok("drover why 4"), Contains("prediction -"));
  reconfigure(cluster, "[planner]\npolicy = 'easy'");
  cluster.ok("drover submit --time 2h -- sh -c 'sleep 2; touch go'");
  CHECK_THAT(cluster.ok("drover why 5"), Contains("job 4 is promised"));
  reconfigure(cluster, "[planner]\npolicy = 'adaptive'");
  cluster.ok("drover wait 3 4 5");
}

TEST_CASE("adaptive puts first the user whose jobs have proved short, within limits") {
  NEEDS_SITE();
  const Site site(1,
                  "[planner]\npolicy = 'adaptive'\n[priority]\nfairshare = 0\n[users.'*']\nlimits "
                  "= { jobs = 1 }");
  site.as_ann("drover run --time 9h -- true && drover run --time 9h -- true");
  site.ok(site.at("login", "mia", "drover submit --cores 4 --time 1h -- await go"));
  REQUIRE(site.reaches("3", "running"));
  const std::string job = "drover submit --cores 4 --time 9h -- sh -c 'id -un >> order'";
  site.ok(site.at("login", "bob", job));
  site.as_ann(job);
  CHECK(parse_object(site.as_ann("drover why --json 4")).at("jobs_ahead") == "1");
  site.as_ann("touch order; chmod 666 order; touch go; drover wait 4 5");
  CHECK(site.read("order") == "ann\nbob\n");
  site.as_ann("drover submit --array 1-2 --time 9h -- await never");
  REQUIRE(site.reaches("6[1]", "running"));
  CHECK_THAT(site.as_ann("drover why '6[2]'"), Contains("hard limit of 1 job"));
}

TEST_CASE("each placement picks its nodes") {
  NEEDS_SITE();
  Site site(0);
  site.add_node("small", "slots = 2\nproperties = ['rack1']");
  site.add_node("busy", "slots = 4\nproperties = ['rack2']");
  site.add_node("large", "slots = 8\nproperties = ['rack1']");
  site.as_ann("drover submit --cores 3 --property busy -- await go");
  REQUIRE(site.reaches("1", "running"));
  const auto hosts_under = [&](const std::string& placement, const std::string& options) {
    site.as_manager("drover config set planner '{" + placement + "}'");
    return site.ended(site.as_ann("drover submit " + options + " -- true")).at("hosts");
  };
  CHECK(hosts_under(R"(placement = "pack")", "") == R"(["busy"])");
  CHECK(hosts_under(R"(placement = "spread")", "") == R"(["large"])");
  CHECK(hosts_under(R"(placement = "smallest")", "") == R"(["small"])");
  CHECK_THAT(hosts_under(R"(placement = "nearest", nearest_by = ["rack"])", "--nodes 2"),
             !Contains("busy"));
}

TEST_CASE("a standing reservation is an hour shorter on the night when clocks go forward") {
  const Sandbox box;
  const std::string sunday = box.ok(
      R"sh(for days in $(seq 372); do date -d "+$days days" '+%F %a'; done | grep -m1 -E -- '-03-(2[5-9]|3.) Sun' | cut -c-10)sh");
  const Cluster cluster(fmt::format(
      "[reservations.night]\nstart = '{}'\nfrom = '01:00'\nto = '05:00'\ntime_zone = 'Europe/Oslo'",
      sunday));
  const Fields window = parse_list(cluster.ok("drover reservations --json")).at(0);
  CHECK(window.at("start") == box.ok("date +%s -d " + sunday));
  CHECK(std::stoll(window.at("end")) - std::stoll(window.at("start")) == 3LL * 3600);
}

TEST_CASE("fcfs lets nothing pass and conservative keeps every promise") {
  const Cluster cluster("[planner]\npolicy = 'fcfs'");
  cluster.ok(
      "for job in 3:1h 2:1h 4:1h 1:3h; do drover submit --cores ${job%:*} --time ${job#*:} -- "
      "await go; done");
  CHECK_THAT(cluster.ok("drover why 4"), Contains("under fcfs nothing passes job 2"));
  reconfigure(cluster, "[planner]\npolicy = 'conservative'");
  CHECK_THAT(cluster.ok("drover why 4"),
             Contains("would fit now, but job") && Contains("time limit of at most 1h59m"));
  reconfigure(cluster, "[planner]\ndepth = 2");
  CHECK(cluster.state("4") == "queued");
  reconfigure(cluster, "");
  CHECK(cluster.reaches("4", "running"));
}

TEST_CASE("conservative starts a job when its promise comes due") {
  const Cluster cluster(
      "[planner]\npolicy = 'conservative'\n[queues.batch]\noverrun = 'extend'\noverrun_cap = 1000");
  // Job 1 could run on for 1,000 seconds, so only the promise to job 2 can end it.
  cluster.ok(
      "drover submit --cores 4 --time 1s -- await never; drover run --cores 4 --time 1h -- true");
  CHECK(cluster.state("1") == "failed");
  CHECK(time_of(cluster, "2", "started") - time_of(cluster, "1", "started") >=
        Approx(1).margin(0.1));
  CHECK(time_of(cluster, "2", "started") >= time_of(cluster, "1", "ended"));
}

TEST_CASE("conservative moves promises up when a job ends early, and keeps their order") {
  const Cluster cluster("[planner]\npolicy = 'conservative'");
  const std::string note = block(cluster, "--time 1h");
  // The promises are for one, two and three hours from now. Under easy, the boost would put c
  // first.
  cluster.ok(note + "note a --time 1h; note b --time 1h; note c --time 1h; drover boost 4");
  cluster.ok("touch go; drover wait");
  CHECK(cluster.read("order") == "abc");
}

TEST_CASE("maintenance keeps out jobs that would run into it and outlasts a restart") {
  const Cluster cluster;
  cluster.ok("drover submit --time 3h -- await go");
  REQUIRE(cluster.reaches("1", "running"));
  CHECK_THAT(cluster.sh("drover reserve works --start 1h --duration 2h --note '<new> disks'").err,
             Contains("1 job may still be running"));
  cluster.ok(
      "drover down; drover up; drover submit --time 2h -- true; drover run --time 50m -- true");
  CHECK_THAT(cluster.ok("drover why 2"), Contains("Reservation works keeps it off the only node") &&
                                             Contains("time limit of at most 59m"));
  const Fields listed = parse_list(cluster.ok("drover reservations --json")).at(0);
  CHECK(parse_object(cluster.ok("drover why --json 2")).at("expected_start") == listed.at("end"));
  CHECK_THAT(cluster.ok("drover available"),
             Matches("TIME LIMIT.*\nup to (59m.*|1h) +1 +3 +0 +3 cores and 8G of memory"));
  CHECK_THAT(cluster.refused("drover reserve works"), Contains("already"));
  CHECK_THAT(cluster.refused("drover reserve more --nodes n9"), Contains("no node has"));
  CHECK_THAT(cluster.refused("drover reserve more --count 1"), Contains("only 0 of those nodes"));
  cluster.ok("drover unreserve works && drover wait 2");
  CHECK_THAT(cluster.refused("drover unreserve works"), Contains("no reservation"));
}

TEST_CASE("a reservation lets in its own jobs and frees its nodes when it ends") {
  const Cluster cluster(
      "[reservations.debug]\ndays = ['Mon-Sun']\ntime_zone = 'Asia/Tokyo'\nmax_time = "
      "'10m'\naccounts = ['course']");
  cluster.ok(
      "drover submit --time 1h -- true; drover run --time 5m -- true && drover run --account "
      "course -- true");
  CHECK_THAT(cluster.ok("drover why 1"), Contains("open to account course, jobs of up to 10m"));
  CHECK_THAT(cluster.refused("drover unreserve debug"), Contains("in drover.toml"));
  CHECK_THAT(cluster.refused("drover submit --reservation debug -- true"),
             Contains("not to this job"));
  const Fields brief = parse_object(cluster.ok("drover reserve brief --duration 2s --json"));
  reconfigure(cluster, "");
  cluster.ok("drover wait 1");
  CHECK(time_of(cluster, "1", "started") >= std::stod(brief.at("end")));
  const std::string start =
      parse_object(
          cluster.ok(
              "drover reserve later --start 2s --duration 1h --count 1 --allow $(id -un) --json"))
          .at("start");
  CHECK_THAT(cluster.refused("drover submit --reservation later --time 2h -- true"),
             Contains("at most 1h"));
  cluster.ok("drover run --reservation later --time 5m -- true");
  CHECK(time_of(cluster, "4", "started") >= std::stod(start));
}

TEST_CASE("each remedy that why suggests does start the job") {
  const Cluster cluster;
  cluster.ok(
      "drover submit --cores 2 --mem 6G --time 1h -- await go; drover submit --cores 4 --time 1h "
      "-- true");
  cluster.ok("drover submit --cores 3 --time 5h -- true; drover submit --mem 3G --time 5m -- true");
  CHECK_THAT(cluster.ok("drover why 2"), Contains("1 has too few cores free") &&
                                             Contains("It is promised") &&
                                             Contains("with at most 2 cores."));
  CHECK_THAT(cluster.ok("drover why 3"),
             Contains("with at most 2 cores and a time limit of at most 59m."));
  CHECK_THAT(cluster.ok("drover why 4"),
             Contains("too little memory") && Contains("with at most 2048M of memory."));
  cluster.ok("drover alter --mem 2048M 4 && drover wait 4");
  cluster.ok("drover alter --cores 2 --time 59m 3 && drover wait 3");
  cluster.ok("drover alter --cores 2 2 && drover wait 2");
  CHECK(cluster.state("1") == "running");
}

TEST_CASE("available and why allow for limits and for reservations that leave no gap") {
  const Cluster cluster(
      "[queues.a]\nmax_time = '10m'\nmax_cores = 1\nuser_limits = { cores = 2 "
      "}\n[queues.b]\n[accounts.lab]\n");
  CHECK_THAT(cluster.ok("drover available"), Contains("up to 10m") && Contains("1 core and 8G"));
  cluster.ok("drover submit --array 1-3 -- await go");
  REQUIRE(cluster.reaches("1[2]", "running"));
  CHECK_THAT(cluster.ok("drover available"), StartsWith("Nothing could start now"));
  CHECK_THAT(cluster.ok("drover why 1"),
             Contains("2 running") && Contains("in queue a has a hard limit"));
  CHECK_THAT(cluster.refused("drover submit --account Lab -- true"), Contains("spelt 'lab'"));

  cluster.write(
      cluster.cluster() / "drover.toml",
      "[reservations.night]\nfrom = '03:00'\nto = '04:00'\n[reservations.slip]\nnodes = ['typo']");
  CHECK_THAT(cluster.sh("drover reload").err, Contains("no node has the name or property 'typo'"));
  CHECK_THAT(cluster.ok("drover why $(drover submit --time 30h -- true)"),
             Contains("Reservation night") && Contains("no gap that is long enough"));
}

}  // namespace drover::test
