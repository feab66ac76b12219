#include "os/process.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

constexpr const char* kQueues = R"(
default_queue = "short"

[queues.long]
default_cores = 2
default_memory = "1G"
max_running = 1
priority = 10

[queues.short]
max_cores = 2
max_memory = "2G"
max_time = "10m"
max_jobs_per_user = 3
)";

}  // namespace

TEST_CASE("jobs share a node by cores and by memory") {
  const Cluster cluster;
  cluster.ok("for i in 1 2; do drover submit --mem 3.5G -- await go; done");
  cluster.ok("drover submit --mem 2G -- true");
  REQUIRE(cluster.reaches("2", "running"));
  CHECK_THAT(cluster.ok("drover why 3"),
             Contains("needs 1 core and 2G") &&
                 Contains("free (the most is 2 cores and 1G of memory)") && Contains("time limit"));
  CHECK(parse_list(cluster.ok("drover nodes --json")).at(0).at("cores_used") == "2");
  cluster.write("go", "");
  cluster.ok("drover wait 3");
}

TEST_CASE("a short job backfills and a long one waits for the wide job ahead") {
  const Cluster cluster;
  cluster.ok("drover submit --cores 3 --time 1h -- await go");
  cluster.ok("drover submit --cores 4 --time 30m -- true");
  cluster.ok("drover submit --time 2h -- true");
  cluster.ok("drover submit --time 10m -- true && drover wait 4");
  CHECK_THAT(cluster.ok("drover why 3"),
             Contains("job 2 is promised") && Contains("behind 1 queued job"));

  const double started = std::stod(cluster.job("1").at("started"));
  const auto expected_start = [&](const std::string& id) {
    return std::stod(parse_object(cluster.ok("drover why --json " + id)).at("expected_start")) -
           started;
  };
  CHECK(expected_start("2") == Approx(3600));
  CHECK(expected_start("3") == Approx(5400));
  cluster.write("go", "");
  cluster.ok("drover wait 2 3");
  CHECK(std::stod(cluster.job("2").at("ended")) <= std::stod(cluster.job("3").at("started")));
}

TEST_CASE("higher priority goes first and equals go in order") {
  const Cluster cluster;
  cluster.ok("drover submit --cores 4 -- await go");
  REQUIRE(cluster.reaches("1", "running"));
  cluster.ok(R"(for job in a:0 b:-5 c:9 d:0; do
                  drover submit --cores 4 --priority ${job#*:} -- sh -c "printf ${job%:*} >> order"
                done; touch go; drover wait)");
  CHECK(cluster.read("order") == "cadb");
}

TEST_CASE("queues give defaults and keep limits") {
  const Cluster cluster(kQueues);
  cluster.ok(
      "drover submit --hold -- true; for i in 1 2; do drover submit --queue long -- await go; "
      "done");
  CHECK(cluster.job("1").at("queue") == "short");
  CHECK(cluster.job("1").at("time_limit") == "600");
  CHECK(cluster.job("1").at("memory") == "2147483648");
  CHECK(cluster.job("2").at("cores") == "2");
  CHECK(cluster.job("2").at("memory") == "1073741824");
  REQUIRE(cluster.reaches("2", "running"));
  CHECK_THAT(cluster.ok("drover why 3"),
             Contains("queue long has a hard limit of 1 job at a time"));
  CHECK_THAT(cluster.ok("drover queues"), Contains("2 cores, 2G, 10m, 3 jobs per user"));

  CHECK_THAT(cluster.refused("drover submit --cores 3 -- true"),
             Contains("3 cores but queue short allows 2"));
  CHECK_THAT(cluster.refused("drover submit --mem 3G -- true"), Contains("allows 2G"));
  CHECK_THAT(cluster.refused("drover submit --time 1h -- true"), Contains("allows 10m"));
  CHECK_THAT(cluster.refused("drover submit --queue lng -- true"),
             Contains("use one of long, short"));
  CHECK_THAT(cluster.refused("drover submit --array 1-3 -- true"), Contains("1 of at most 3 jobs"));
  cluster.ok("drover cancel 1 && drover submit --array 1-3 -- true");
}

TEST_CASE("a file of jobs is taken whole or not at all") {
  const Cluster cluster("[queues.a]\nmax_jobs = 2\n[queues.b]\nmax_cores = 1\n");
  cluster.write("jobs", "{\"command\":[\"true\"]}\n{\"command\":[\"true\"]}\n");
  cluster.write("more", R"({"command":["true"],"queue":"b","cores":2})");
  CHECK_THAT(cluster.refused("cat jobs more | drover submit --hold --from -"),
             Contains("job 3 of 3"));
  CHECK(cluster.ok("drover jobs --all --json") == "[]");
  CHECK(cluster.ok("drover submit --hold --from jobs") == "1\n2");
}

TEST_CASE("a job that can never fit is refused") {
  const Cluster cluster;
  CHECK_THAT(cluster.refused("drover submit --cores 5 -- true"),
             Contains("can never run") && Contains("4 cores"));
  CHECK_THAT(cluster.refused("drover submit --mem 1T -- true"),
             Contains("1T of memory") && Contains("8G"));
  cluster.ok("drover up --slots 5 && drover run --cores 5 -- true");
}

TEST_CASE("jobs of a queue that leaves the configuration still run") {
  const Cluster cluster("[queues.old]\n");
  cluster.ok("drover submit --hold -- true && drover down");
  cluster.write(cluster.cluster() / "drover.toml", "[queues.new]\n");
  cluster.ok("drover up");
  CHECK_THAT(cluster.refused("drover submit --queue old -- true"),
             Contains("there is no queue 'old'"));
  cluster.ok("drover release 1 && drover wait 1");
}

TEST_CASE("a listing longer than a page has every job once and in order") {
  const Cluster cluster;
  cluster.ok(
      R"(yes '{"command":["true"],"hold":true}' | head -12000 | drover submit --from - > ids)");
  cluster.ok("drover cancel $(seq 4990 5010)");
  cluster.ok("drover jobs --all | awk 'NR > 1 { print $1 }' | cmp - ids");
  CHECK(cluster.ok("drover jobs --user $(id -un) --queue batch | wc -l") == "11980");
  CHECK(cluster.ok("qstat | wc -l") == "12002");
  CHECK(cluster.ok("drover jobs --state cancelled | wc -l") == "22");
}

TEST_CASE("a job that waits for a licence leaves the promise for cores to a wide job") {
  const Sandbox box;
  const std::string limit = GENERATE("--time 10h", "");
  box.ok("mkdir -m 700 $DROVER_DIR");
  box.write(box.cluster() / "drover.toml", "[licences]\nsolver = 1\n");
  box.ok("drover up --slots 5");
  box.ok(fmt::format("drover submit --licence solver {} -- await never", limit));
  box.ok("drover submit --array 1-4 --time 1h -- sh -c 'await go$DROVER_ARRAY_INDEX'");
  REQUIRE(box.reaches("2[4]", "running"));
  box.ok("drover submit --licence solver --time 1h -- true");
  box.ok("drover submit --cores 4 --time 1h -- true");
  box.ok("drover submit --array 1-20 --time 2h -- await never");
  for (const char* member : {"1", "2", "3", "4"}) {
    box.ok(fmt::format("touch go{0} && drover wait '2[{0}]'", member));
  }
  CHECK(box.reaches("4", "succeeded"));
  CHECK(box.state("3") == "queued");
}

TEST_CASE("jobs with no limit go on starting before a distant reservation, and make way for it") {
  const Sandbox box;
  box.write("shift", "0");
  box.ok(
      fmt::format("ASAN_OPTIONS=verify_asan_link_order=0 CLOCK_SHIFT_FILE=$PWD/shift LD_PRELOAD={} "
                  "drover up --slots 4",
                  os::sibling_program("libclock_shift.so").string()));
  box.ok("drover submit --hold -- await go && drover submit --hold --no-rerun --array 1-2 -- true");
  CHECK_THAT(box.ok("drover reserve upgrade --start 58d --duration 4h"),
             Contains("keeps 2 waiting jobs off") && Contains("(1 waiting) start there until"));
  box.ok("drover release 1 2");
  REQUIRE(box.reaches("1", "running"));
  CHECK(box.state("2") == "queued");

  // The planner looks at the clock when anything happens.
  box.write("shift", std::to_string(whole_seconds(std::chrono::days(58) + std::chrono::hours(1))));
  box.ok("drover submit -- true");
  REQUIRE(box.reaches("1", "queued"));
  CHECK_THAT(box.ok("drover why 1"), Contains("preempted by reservation upgrade"));
  box.ok("touch go && drover unreserve upgrade && drover wait 1 2 3");
}

}  // namespace drover::test
