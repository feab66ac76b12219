// scripts/test-upgrade runs these, with the last release's programs in DROVER_RELEASE.

#include <iostream>

#include "core/base/text.hpp"
#include "os/host.hpp"
#include "os/process.hpp"
#include "tests/support/site.hpp"

namespace drover::test {
namespace {

std::string release_programs() {
  const std::optional<std::string> folder = os::variable("DROVER_RELEASE");
  REQUIRE(folder);
  return *folder;
}

/// The command line that runs `command` with the release's programs.
std::string with_release(const std::string& command) {
  return fmt::format("PATH={}:$PATH; {}", shell_word(release_programs()), command);
}

/// Replaces a host's programs under its running daemons and jobs, and restarts the daemons.
void upgrade(const Site& site, const std::string& host) {
  site.as_root(host, "mount --bind /mnt/upgrade /mnt/programs");
  site.ok(site.at(host, host == "head" ? "drover" : "root", "drover down && drover up"));
}

/// Later releases may add fields to an object, but must keep those that it had.
void check_same(const std::string& before, const std::string& after,
                std::string_view volatile_keys = "") {
  const std::vector<Fields> old_rows = parse_list(before);
  const std::vector<Fields> new_rows = parse_list(after);
  INFO(before << "\n" << after);
  REQUIRE_FALSE(old_rows.empty());
  REQUIRE(new_rows.size() == old_rows.size());
  for (size_t row = 0; row < old_rows.size(); ++row) {
    for (const auto& [key, value] : old_rows[row]) {
      CAPTURE(key);
      if (key == "dependencies" && value != "[]") {
        check_same(value, new_rows[row].at(key));
      } else if (!is_one_of(key, volatile_keys)) {
        // The order of a sum can change its last digit.
        if (const std::string& now = new_rows[row].at(key);
            key.ends_with("_efficiency") && now != value) {
          CHECK(std::stod(now) == Approx(std::stod(value)));
        } else {
          CHECK(now == value);
        }
      }
    }
  }
}

/// Makes a stopped personal cluster of the release, with this many jobs in its history.
void fill_history(const Sandbox& box, int jobs, int accounts = 100) {
  box.write("jobs.awk",
            R"({ printf "{\"command\": [\"true\"], \"account\": \"a%d\"}\n", $1 % accounts })");
  box.ok(
      with_release(fmt::format("drover up --slots 1 && drover submit --hold -- true && seq {} | "
                               "awk -v accounts={} -f jobs.awk | "
                               "drover submit --after-ok 1 --clean-env --output /dev/null --from - "
                               "> ids && drover cancel 1 && "
                               "drover wait 2>/dev/null && drover down",
                               jobs - 1, accounts)));
}

void check_history(const Sandbox& box, int jobs) {
  CHECK(parse_list(box.ok("drover report --json")).at(0).at("jobs") == std::to_string(jobs));
  box.ok("drover down");
  CHECK_THAT(box.ok("drover check"), Contains(fmt::format("0 live jobs and {} ended jobs", jobs)));
}

}  // namespace

TEST_CASE("a shared cluster of the release is upgraded host by host", "[.upgrade]") {
  NEEDS_SITE();
  const Site site(2, "accounting = 'logs'\nweb = '127.0.0.1:15710'\n", "", release_programs());
  site.ok(fmt::format("cp -a {} ../upgrade", shell_word(os::sibling_program("").native())));
  for (const char* host : {"head", "login", "n1", "n2"}) {
    REQUIRE(site.sh(site.at(host, "root", "drover --version | grep -F 0.1.0")).status == 0);
  }
  site.write("job.sh",
             "#!/bin/sh\necho $DROVER_JOB_ID >> runs; echo $DROVER_JOB_ID; ${1:+await $1}\n");
  const auto submit = [&](const std::string& options, const std::string& file = "") {
    return site.as_ann(fmt::format("drover submit {} job.sh {}", options, file));
  };
  site.as_ann("touch runs; drover run --retries 1 -- sh -c '[ $DROVER_ATTEMPT = 2 ]'");  // 1
  site.as_ann("drover wait $(drover submit --account a -- false); true");                // 2
  site.as_ann("drover wait " + submit("--array 1-3"));                                   // 3
  submit("--hold --array 1-4 --mem 100M");                                               // 4
  site.as_ann("drover release '4[1]' && drover wait '4[1]'");
  submit("--property n1 --cores 2 --output /home/ann/delivered", "go");            // 5
  submit("--property n2 --cores 2 --time 1h", "go");                               // 6
  submit("--nodes 2", "go");                                                       // 7
  submit("--nodes 2 --cores 4");                                                   // 8
  submit("--after-ok 5,6");                                                        // 9
  submit("--hold");                                                                // 10
  submit("--start-after 2100-01-01");                                              // 11
  submit("--array 1-4 --after-ok 4:each --hold");                                  // 12
  site.as_ann("echo 'echo $SLURM_ARRAY_TASK_ID' | sbatch -H -a 1-2 --wrap true");  // 13
  site.ok(site.at("head", "olga",
                  "drover hold 10 11 && drover reserve course --start 2100-01-01 --duration 2h "
                  "--allow @physics --count 1"));
  site.as_manager("drover config set queues.batch.max_time 400h");
  site.as_ann("drover web token kept");
  site.as_manager("drover token --role login");
  REQUIRE(site.reaches("7", "running"));
  REQUIRE(site.comes_to_hold("runs", "7\n"));
  site.ok(site.at("head", "drover", "drover backup /var/lib/drover/saved"));

  // Each entry has a query, and the fields of its answer that change with time.
  const std::vector<std::pair<std::string, std::string>> queries = {
      {"jobs --all --members", "cpu_time peak_memory"},
      {"reservations", ""},
      {"web tokens --all", ""},
      {"keys", ""},
      {"audit", ""},
      {"config --only queues.batch.max_time", ""},
      {"fairshare", "core_seconds"},
      {"report --by account", "core_hours"}};
  const auto ask = [&] {
    std::vector<std::string> answers;
    answers.reserve(queries.size());
    for (const auto& [query, moving] : queries) {
      answers.push_back(site.as_manager("drover " + query + " --json"));
    }
    return answers;
  };
  const std::vector<std::string> before = ask();
  const std::string own_jobs = site.as_ann("drover jobs --all --members --json");
  const std::string events = site.as_manager("drover events --after 0");

  upgrade(site, "head");
  CHECK(site.read(site.file_on("head", "/var/lib/drover/store/FORMAT")) == "2\n");
  const std::vector<std::string> after = ask();
  for (size_t query = 0; query < queries.size(); ++query) {
    CAPTURE(queries[query].first);
    check_same(before[query], after[query], queries[query].second);
  }
  CHECK(site.as_manager("drover events --after 0") == events);
  CHECK(std::stod(parse_list(after[6]).at(0).at("core_seconds")) >=
        std::stod(parse_list(before[6]).at(0).at("core_seconds")) * 0.99);

  // The release's commands and nodes work with the new server, and so does each mixture.
  check_same(own_jobs, site.as_ann("drover jobs --all --members --json"), "cpu_time peak_memory");
  site.as_ann("drover wait " + submit("--time 1m --property n1"));  // 14
  upgrade(site, "n1");
  site.as_ann("drover wait " + submit("--time 1m --nodes 2"));  // 15
  upgrade(site, "login");
  site.as_ann("sbatch -W -t 1 -w n2 -a 1-2 -o number-%j --wrap 'echo $SLURM_JOB_ID'");  // 16 to 18
  CHECK(site.ok("cat number-17 number-18 | xargs") == "17 18");
  upgrade(site, "n2");
  for (const char* job : {"5", "6", "7"}) {
    CHECK(site.job(job).at("state") == "running");
  }

  site.ok(site.at("head", "olga", "touch go && drover release 10 11 && drover unreserve course"));
  CHECK(site.job("10").at("state") == "held");  // Its owner's hold was under the operator's.
  site.as_ann("drover release 4 10 12 13 && drover alter --start-after +0s 11");
  site.as_ann("drover wait 4 5 6 7 8 9 10 11 12 13");
  CHECK(site.ok("sort -V runs | xargs") ==
        "3[1] 3[2] 3[3] 4[1] 4[2] 4[3] 4[4] 5 6 7 8 9 10 11 12[1] 12[2] 12[3] 12[4] 14 15");
  CHECK(site.as_ann("cat ~/delivered") == "5");
  CHECK(eventually(
      [&] { return site.as_root("head", "cat /var/lib/drover/logs/* | grep -c ';E;'") == "26"; }));
  CHECK_THAT(site.as_manager("drover keys --json"), Contains(R"("kind":"token")"));
  CHECK_THAT(site.ok(site.at("head", "drover", "drover check")), Contains("whole"));

  site.ok(site.at("head", "drover",
                  "drover down && drover restore /var/lib/drover/saved && drover up"));
  check_same(before[0],
             site.as_manager("drover jobs --all --members --json 1 2 3 4 5 6 7 8 9 10 11 12 13"),
             "state started ended hosts attempts cpu_time peak_memory");
  CHECK_THAT(site.as_manager("drover reservations"), Contains("course"));
  CHECK(parse_list(site.as_manager("drover report --by account --json")).at(1).at("failed") == "1");
}

TEST_CASE("the release refuses a store that has been upgraded, and leaves it whole", "[.upgrade]") {
  const Sandbox box;
  fill_history(box, 10);
  box.ok("drover up && drover down");
  CHECK_THAT(box.refused(with_release("drover up")), Contains("has format 2"));
  box.ok("drover up");
  check_history(box, 10);
}

TEST_CASE("a migration that meets a full disk finishes when there is room", "[.upgrade]") {
  constexpr int kJobs = 50'000;
  const Sandbox box;
  if (box.sh("unshare -m true").status != 0) {
    skip("a small disk needs root");
    return;
  }
  // With an account for each job, the daily sums are large enough to fill the disk half-way through
  // the migration.
  fill_history(box, kJobs, kJobs);
  box.write("small-disk", R"(
    mount -t tmpfs -o size=256m,mode=700 small "$DROVER_DIR"
    cp -a ../whole/. "$DROVER_DIR"
    rm -f "$DROVER_DIR/ballast"
    head -c 1G /dev/zero > "$DROVER_DIR/filler" 2>/dev/null || truncate -s -3M "$DROVER_DIR/filler"
    drover-server > log 2>&1 &
    until grep -qE 'until there is room|recovered' log; do sleep 0.05; done
    rm "$DROVER_DIR/filler"
    until grep -q recovered log; do sleep 0.05; done
    kill $! && wait
    cp -a "$DROVER_DIR" ../upgraded)");
  box.ok("mv $DROVER_DIR ../whole && mkdir $DROVER_DIR && unshare -m sh -e small-disk");
  // Each job has a status and two events.
  CHECK_THAT(box.read("log"), Contains("until there is room") &&
                                  Contains(": 0 of 150000 records") &&
                                  !Contains("150000 of 150000 records"));
  box.ok("rmdir $DROVER_DIR && mv ../upgraded $DROVER_DIR && drover up");
  check_history(box, kJobs);
}

TEST_CASE("a million jobs are migrated in bounded memory, through a kill half-way", "[.upgrade]") {
  const auto peak_of_migration = [](int jobs, bool is_killed) {
    const Sandbox box;
    fill_history(box, jobs);
    if (is_killed) {
      box.ok(
          "drover-server >> $DROVER_DIR/server.log 2>&1 & "
          "until grep -q ': 2300000 of' $DROVER_DIR/server.log; do sleep 0.01; done; "
          "kill -9 $! && ! wait $!");
      REQUIRE_THAT(box.read(box.cluster() / "server.log"),
                   !Contains(fmt::format("{0} of {0} records", 3 * jobs)));
      box.ok("drover check");
    }
    const os::SteadyTime start = os::steady_now();
    box.ok("drover up");
    const uint64_t peak = std::stoull(
        box.ok("awk '/VmHWM/ { print $2 }' /proc/$(cat $DROVER_DIR/server.pid)/status"));
    std::cout << fmt::format("{} jobs{}: the server was up after {}, with a peak of {}\n", jobs,
                             is_killed ? ", after a kill" : "",
                             format_duration(os::steady_now() - start),
                             format_size(kibibytes(peak)));
    CHECK(std::stoi(box.ok("grep -c 'upgrading the store' $DROVER_DIR/server.log")) >
          jobs / 100'000);
    check_history(box, jobs);
    return peak;
  };
  const uint64_t quarter = peak_of_migration(250'000, false);
  CHECK(peak_of_migration(1'000'000, true) < 2 * quarter);
}

}  // namespace drover::test
