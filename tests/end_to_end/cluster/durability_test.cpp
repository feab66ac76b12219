#include <sys/eventfd.h>
#include <sys/mount.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <mutex>
#include <thread>

#include "core/base/text.hpp"
#include "runtime/server.hpp"
#include "tests/support/power_cut.hpp"
#include "tests/support/random.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {
namespace {

/// Submits jobs from several threads. Each job notes its tag in a file, and has its own exit code.
class Stream {
 public:
  explicit Stream(const Cluster& cluster) : cluster_(&cluster) {
    for (int i = 0; i < 3; ++i) {
      threads_.emplace_back([this](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          submit(++last_tag_);
        }
      });
    }
  }

  [[nodiscard]] size_t acknowledged() {
    const std::scoped_lock lock(mutex_);
    return replies_.size();
  }

  void stop_and_check() {
    threads_.clear();
    cluster_->ok("drover wait");
    std::map<std::string, Fields> jobs;
    for (const Fields& job : parse_list(cluster_->ok("drover jobs --all --json"))) {
      jobs[job.at("id")] = job;
    }
    const std::string ledger = cluster_->read("ledger");
    const auto runs = split(trim(ledger), '\n');
    CHECK(jobs.size() == replies_.size());
    CHECK(runs.size() == replies_.size());
    for (const auto& [tag, reply] : replies_) {
      CAPTURE(tag, reply.out, reply.err);
      REQUIRE(reply.status == 0);
      const Fields& job = jobs[std::string(trim(reply.out))];
      REQUIRE(job.at("name") == std::to_string(tag));
      REQUIRE(job.at("exit_code") == std::to_string(tag % kExitCodes));
      REQUIRE(job.at("attempts") == "1");
      REQUIRE(std::ranges::count(runs, std::to_string(tag)) == 1);
    }
  }

 private:
  static constexpr int kExitCodes = 7;

  void submit(int tag) {
    Ran reply =
        cluster_->sh(fmt::format("drover submit --name {0} --output /dev/null -- sh -c 'echo {0} "
                                 ">> ledger; sleep 0.0{1}; exit {2}'",
                                 tag, tag % 3, tag % kExitCodes));
    const std::scoped_lock lock(mutex_);
    replies_[tag] = std::move(reply);
  }

  const Cluster* cluster_;
  std::atomic<int> last_tag_ = 0;
  std::mutex mutex_;
  std::map<int, Ran> replies_;
  std::vector<std::jthread> threads_;
};

/// A small file system on a folder, seen by this process and its children alone.
class SmallDisk {
 public:
  explicit SmallDisk(os::Path folder) : folder_(std::move(folder)) {
    std::filesystem::create_directory(folder_);
    is_mounted_ = ::unshare(CLONE_NEWNS) == 0 &&
                  ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                  ::mount("small", folder_.c_str(), "tmpfs", 0, "size=64m,mode=700") == 0;
  }
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk() {
    if (is_mounted_) {
      ::umount2(folder_.c_str(), MNT_DETACH);
    }
  }

  [[nodiscard]] bool is_mounted() const { return is_mounted_; }

 private:
  os::Path folder_;
  bool is_mounted_ = false;
};

/// Kills a daemon again and again under a stream of jobs.
void kill_under_load(const std::string& daemon, int times, uint32_t seed) {
  const Cluster cluster;
  Random random(seed);
  Stream stream(cluster);
  for (int i = 0; i < times; ++i) {
    const size_t target = stream.acknowledged() + random.between(0, 12);
    REQUIRE(eventually([&] { return stream.acknowledged() >= target; }));
    // This sleep waits for nothing. It moves the kill to a random point within a request.
    std::this_thread::sleep_for(std::chrono::microseconds(random.between(0, 10'000)));
    cluster.kill(daemon, SIGKILL);
    cluster.ok("drover up");
  }
  stream.stop_and_check();
  CHECK(stream.acknowledged() > static_cast<size_t>(times));
}

}  // namespace

TEST_CASE("fifty kills of the server lose no job and repeat none") {
  kill_under_load("server", 50, 1);
}

TEST_CASE("kills of the door lose no job and repeat none") { kill_under_load("door", 10, 2); }

TEST_CASE("power cuts lose nothing that was acknowledged") {
  const Cluster cluster;
  const ClusterFolder folder = ClusterFolder::open(cluster.cluster()).value();
  const os::Fd never(::eventfd(0, EFD_CLOEXEC));
  Random random(3);
  cluster.kill("server", SIGTERM);
  Stream stream(cluster);
  for (int round = 0; round < 8; ++round) {
    PowerCut power(random.between(5, 120));
    // The server sees its write fail, tries to open the store again, and gives up.
    CHECK_FALSE(run_server(folder, never.get(), power.env()));
    REQUIRE(power.has_happened());
    power.drop_unsynced(round % 2 == 0 ? 0.0 : 0.5);
  }
  CHECK(stream.acknowledged() > 20);
  cluster.ok("drover up");
  stream.stop_and_check();
}

TEST_CASE("a full disk refuses new jobs and service resumes when there is room") {
  const Sandbox box;
  const SmallDisk disk(box.cluster());
  if (!disk.is_mounted()) {
    skip("mounting a small disk needs root");
    return;
  }
  const std::string fill = R"(cat /dev/zero >> "$DROVER_DIR/filler" || true)";
  box.ok("drover up --slots 1");
  box.ok("drover submit -- sh -c 'touch began; await go; exit 3'");
  box.ok("drover submit -- sh -c 'echo ran >> second'");
  box.ok(R"(yes '{"command":["true"],"hold":true}' | head -200 | drover submit --from -)");
  REQUIRE(eventually([&] { return box.exists("began"); }));

  box.ok(fill);
  CHECK_THAT(box.refused("drover submit -- true"),
             Contains("disk is full") && Contains("make room"));
  CHECK_THAT(box.ok("drover status"), Contains("disk is full"));

  SECTION("jobs that are in hand still finish") {
    box.ok("drover cancel $(seq 3 202)");
    box.write("go", "");
    CHECK(box.ended("2").at("state") == "succeeded");
  }
  SECTION("a server that cannot even open its store answers queries") {
    box.kill("server", SIGKILL);
    box.ok(R"(rm "$DROVER_DIR/ballast"; )" + fill);
    box.write("go", "");
    CHECK_THAT(box.refused("drover up"), Contains("disk is full"));
    CHECK_THAT(box.refused("drover submit -- true"), Contains("disk is full"));
    CHECK(box.state("202") == "held");
  }

  box.ok(R"(rm "$DROVER_DIR/filler")");
  REQUIRE(eventually([&] { return box.sh("drover submit -- true").status == 0; }));
  CHECK(box.ended("203").at("state") == "succeeded");
  CHECK(box.ended("1").at("exit_code") == "3");
  CHECK(box.read("second") == "ran\n");
}

TEST_CASE("a job ends while the server is away and a waiting command sees it") {
  const Cluster cluster;
  cluster.ok("drover submit -- sh -c 'echo $$ > pid; await go; exit 5'");
  const pid_t job = cluster.pid_in("pid");
  auto waiter = std::async(std::launch::async, [&] { return cluster.sh("drover wait 1 2> said"); });
  cluster.kill("server", SIGKILL);
  cluster.write("go", "");
  REQUIRE(eventually([&] { return !is_alive(job); }));
  REQUIRE(eventually(
      [&] { return cluster.read("said").find("waiting for the server") != std::string::npos; }));
  CHECK_THAT(cluster.refused("DROVER_PATIENCE=0.2s drover jobs"), Contains("has not answered"));
  cluster.ok("drover up");
  CHECK(waiter.get().status == 1);
  CHECK_THAT(cluster.read("said"), Contains("exited with code 5"));
}

TEST_CASE("patience also runs out on a server that is frozen") {
  const Cluster cluster;
  const pid_t server = cluster.pid_in(cluster.cluster() / "server.pid");
  ::kill(server, SIGSTOP);
  CHECK_THAT(cluster.refused("DROVER_PATIENCE=1s drover submit -- true"),
             Contains("has not answered for 1s"));
  ::kill(server, SIGCONT);
}

TEST_CASE("holds and dependencies and allocations survive a restart") {
  const Cluster cluster;
  cluster.ok("drover submit --cores 4 -- await go");
  cluster.ok("drover submit --hold -- true");
  cluster.ok("drover submit --after-ok 1 -- true");
  cluster.ok("drover submit --array 1-3 -- true");
  cluster.ok("drover submit --array 1-3 --after-ok 4:each -- true");
  REQUIRE(cluster.reaches("1", "running"));
  cluster.kill("server", SIGKILL);
  cluster.ok("drover up");
  CHECK_THAT(cluster.ok("drover why 4"), Contains("the most is 0 cores"));
  CHECK(cluster.state("3") == "waiting");
  cluster.write("go", "");
  cluster.ok("drover wait 1 3 4 5");
  CHECK(cluster.state("2") == "held");
}

TEST_CASE("a store of a newer format is refused untouched") {
  const Cluster cluster;
  cluster.ok(R"(drover down && echo 99 > "$DROVER_DIR/store/FORMAT")");
  const std::string listing = R"(ls -l --full-time "$DROVER_DIR/store")";
  const std::string before = cluster.ok(listing);
  CHECK_THAT(cluster.refused("drover up"), Contains("has format 99"));
  CHECK(cluster.ok(listing) == before);
}

TEST_CASE("damage inside the log stops the server instead of shortening the store") {
  const Cluster cluster;
  cluster.ok("for i in $(seq 20); do drover submit --hold -- true; done");
  cluster.kill("server", SIGKILL);
  // The damage is either in the middle, which breaks a checksum, or in the first record's length,
  // which makes it look like a write that was cut short.
  const std::string damage =
      GENERATE(R"(printf damage | dd seek=3000)", R"(printf '\0\177' | dd seek=4)");
  cluster.ok(damage + R"sh( of="$(ls "$DROVER_DIR"/store/*.log | tail -1)" bs=1 conv=notrunc)sh");
  CHECK_THAT(cluster.refused("drover up"), Contains("Corruption"));
  CHECK_THAT(cluster.refused("drover up"), Contains("Corruption"));
}

TEST_CASE("repair saves the jobs around zeroed blocks, and holds them") {
  const Cluster cluster;
  cluster.ok(
      "drover run -- true; for i in $(seq 200); do drover submit --start-after 1d -- true; done");
  CHECK_THAT(cluster.refused("drover repair"), Contains("the server is running"));
  cluster.kill("server", SIGKILL);
  cluster.ok(
      R"sh(dd if=/dev/zero of="$(ls "$DROVER_DIR"/store/*.log | tail -1)" bs=4096 seek=10 count=1 conv=notrunc)sh");
  CHECK_THAT(cluster.refused("drover up"), Contains("drover repair"));
  CHECK_THAT(cluster.ok("drover repair"), Contains("1 ended job") && Contains("Lost, or"));

  cluster.ok("drover up");
  CHECK(cluster.state("1") == "succeeded");
  CHECK(cluster.state("2") == "held");
  cluster.ok("drover alter --start-after 0s 201 && drover release 201 && drover wait 201");
  CHECK(std::stoi(cluster.ok("drover submit -- true")) > 201);
}

TEST_CASE("history expires after its retention but not while a live job depends on it") {
  const Cluster cluster("history = \"1s\"\n");
  cluster.ok("drover submit --hold -- true && drover submit --hold --after-ok 1 -- true");
  cluster.ok("drover submit --after-ok 1 --array 1-3 -- true && drover release 1");
  REQUIRE(eventually([&] { return cluster.sh("drover jobs 3").status == 1; }));
  CHECK(cluster.state("1") == "succeeded");
  cluster.ok("drover cancel 2");
  CHECK(eventually([&] { return cluster.ok("drover jobs --all --json") == "[]"; }));
  CHECK(cluster.ok("drover down > /dev/null && drover up > /dev/null && drover submit -- true") ==
        "4");
}

}  // namespace drover::test
