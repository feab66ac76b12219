#include "agent/node/agent.hpp"

#include <catch2/catch.hpp>

namespace drover::test {
namespace {

constexpr JobId kJob{JobNumber{1}};

AttemptId attempt_of(uint32_t job) { return {{JobNumber{job}}, job}; }

struct Node final : Executor {
  void remember(const Welcome& /*welcome*/) override {}
  void launch(LaunchOrder order) override { launched.push_back(order.attempt.number); }
  void stop(const StopOrder& /*order*/) override {}
  void preempt(const PreemptOrder& /*order*/) override {}
  void signal(const SignalOrder& /*order*/) override {}
  void renew(std::optional<Uptime> end) override { lease_end = end; }
  void forget(const AttemptId& /*attempt*/) override { ++forgotten; }

  Result<> connect(Epoch epoch, ClusterId cluster = {}) {
    sent.clear();
    agent.on_connected(++now);
    return agent.on_message(Welcome{.cluster = cluster,
                                    .epoch = epoch,
                                    .node_settings = {Duration(1000)},
                                    .stamp = now,
                                    .revision = kProtocolRevision});
  }

  /// Each launch is of another job, and its attempt has that job's number.
  void launch_in_chain(uint32_t job) {
    const auto after = job == 1 ? std::nullopt : std::optional(attempt_of(job - 1));
    REQUIRE(agent.on_message(
        ChainedLaunchOrder{{attempt_of(job)}, after, AllocationId{job}, Duration(250)}));
  }

  [[nodiscard]] std::vector<uint32_t> given_back() const {
    std::vector<uint32_t> jobs;
    for (const FromAgent& message : sent) {
      if (const auto* outcome = std::get_if<LaunchOutcome>(&message);
          outcome != nullptr && !outcome->has_started) {
        jobs.push_back(outcome->attempt.number);
      }
    }
    return jobs;
  }

  std::vector<uint32_t> launched;
  int forgotten = 0;
  Uptime now{};
  std::optional<Uptime> lease_end;
  std::vector<FromAgent> sent;
  Agent agent{{.node = "a", .capacity = {4, mebibytes(100)}},
              *this,
              [this](const FromAgent& message) { sent.push_back(message); }};
};

}  // namespace

TEST_CASE("an agent refuses launches that are repeated or stale or from before the welcome") {
  Node node;
  REQUIRE(node.connect(Epoch{1}));
  for (const uint32_t attempt : {2, 2, 1}) {
    REQUIRE(node.agent.on_message(LaunchOrder{{kJob, attempt}}));
  }
  node.agent.on_connected(node.now);
  REQUIRE(node.agent.on_message(
      Welcome{.epoch = Epoch{1}, .stamp = node.now, .revision = kProtocolRevision}));
  REQUIRE(node.agent.on_message(LaunchOrder{{kJob, 3}}));
  CHECK(node.launched == std::vector<uint32_t>{2});
}

TEST_CASE("an agent lists an attempt and resends its result until it is acknowledged") {
  Node node;
  REQUIRE(node.connect(Epoch{1}));
  REQUIRE(node.agent.on_message(LaunchOrder{{kJob, 1}}));
  node.agent.on_result({{kJob, 1}, {.exit_code = 3}});

  REQUIRE(node.connect(Epoch{2}));
  CHECK(std::get<AgentHello>(node.sent.at(0)).attempts.size() == 1);
  CHECK(std::get<AttemptResult>(node.sent.at(1)).outcome.exit_code == 3);

  REQUIRE(node.agent.on_message(Acknowledgement{{kJob, 1}}));
  REQUIRE(node.connect(Epoch{3}));
  CHECK(node.forgotten == 1);
  CHECK(node.sent.size() == 1);
}

TEST_CASE("an agent runs a chain in order, and gives back the rest of it if it must") {
  using Jobs = std::vector<uint32_t>;
  Node node;
  REQUIRE(node.connect(Epoch{1}));
  for (const uint32_t job : {1, 2, 3, 4}) {
    node.launch_in_chain(job);
  }
  node.agent.advance(node.now);
  CHECK(node.launched == Jobs{1});
  node.agent.on_result({attempt_of(1)});
  CHECK(node.launched == Jobs{1, 2});
  node.agent.advance(node.now + Duration(249));
  CHECK(node.given_back().empty());

  SECTION("when they have waited too long") { node.agent.advance(node.now + Duration(250)); }
  SECTION("when they are recalled") {
    REQUIRE(node.agent.on_message(RecallOrder{attempt_of(2), AllocationId{2}}));
    REQUIRE(node.agent.on_message(RecallOrder{attempt_of(3), AllocationId{3}}));
  }
  SECTION("when the node is at fault") {
    node.agent.on_result({attempt_of(2), {.reason = Reason::node_fault}});
  }
  CHECK(node.given_back() == Jobs{3, 4});
  node.agent.on_result({attempt_of(2)});
  CHECK(node.launched == Jobs{1, 2});
}

TEST_CASE("an agent refuses an older server and another cluster") {
  Node node;
  REQUIRE(node.connect(Epoch{5}));
  CHECK_FALSE(node.connect(Epoch{4}));
  CHECK_FALSE(node.connect(Epoch{6}, {1, 1}));
}

TEST_CASE("an agent waits for a server of an earlier release to be upgraded") {
  Node node;
  node.agent.on_connected(++node.now);
  REQUIRE(node.agent.on_message(Welcome{.epoch = Epoch{1}, .stamp = node.now}));
  REQUIRE(node.agent.on_message(LaunchOrder{{kJob, 1}}));
  CHECK(node.launched.empty());
  CHECK_THAT(node.agent.incompatibility().value(), Catch::Contains("upgrade the server"));
  REQUIRE(node.connect(Epoch{2}));
  CHECK(node.agent.is_welcome());
  CHECK_FALSE(node.agent.incompatibility());
}

TEST_CASE("a heartbeat has the usage of running attempts and none of those that have ended") {
  Node node;
  REQUIRE(node.connect(Epoch{1}));
  REQUIRE(node.agent.on_message(LeaseRenewal{node.now}));
  REQUIRE(node.agent.on_message(LaunchOrder{{kJob, 1}}));
  node.agent.on_sample({{kJob, 1}, {Duration(700)}});
  node.agent.advance(Uptime(1000));
  CHECK(std::get<Heartbeat>(node.sent.back()).usage.at(0).usage.cpu == Duration(700));
  node.agent.on_result({{kJob, 1}});
  node.agent.on_sample({{kJob, 1}, {Duration(800)}});
  node.agent.advance(Uptime(2000));
  CHECK(std::get<Heartbeat>(node.sent.back()).usage.empty());
}

TEST_CASE("a node that runs short of memory stops its largest job with no limit and no more") {
  UsageTracker tracker(mebibytes(100));
  const auto use = [&](uint32_t attempt, uint64_t memory, uint64_t limit) {
    std::vector<uint32_t> stopped;
    for (const MemoryShortage& shortage :
         tracker.record({{kJob, attempt}, {}, mebibytes(memory), limit > 0}, mebibytes(limit))) {
      stopped.push_back(shortage.attempt.number);
    }
    return stopped;
  };
  CHECK(use(1, 10, 80).empty());
  CHECK(use(2, 15, 0).empty());
  CHECK(use(3, 50, 0).empty());
  CHECK(use(4, 90, 10).empty());  // Its own limit stops it.
  CHECK(use(1, 80, 80) == std::vector<uint32_t>{3});
  CHECK(use(3, 60, 0).empty());
  CHECK(use(2, 25, 0) == std::vector<uint32_t>{2});
}

TEST_CASE("a node that runs short stops the job that is furthest above what was set aside") {
  UsageTracker tracker(mebibytes(100));
  CHECK(tracker.record({{kJob, 1}, {}, mebibytes(60)}, mebibytes(55)).empty());
  CHECK(tracker.record({{kJob, 2}, {}, mebibytes(30)}, mebibytes(10)).empty());
  const auto stopped = tracker.record({{kJob, 3}, {}, mebibytes(20)}, mebibytes(20));
  REQUIRE(stopped.size() == 1);
  CHECK(stopped.front().attempt.number == 2);
}

TEST_CASE("a lease runs from the sending of the heartbeat that was answered") {
  Node node;
  REQUIRE(node.connect(Epoch{1}));
  REQUIRE(node.agent.on_message(LeaseRenewal{node.now}));
  node.agent.advance(Uptime(500));
  node.agent.advance(Uptime(900));
  CHECK(node.lease_end == Uptime(1001));
  REQUIRE(node.agent.on_message(LeaseRenewal{std::get<Heartbeat>(node.sent.at(1)).stamp}));
  CHECK(node.lease_end == Uptime(1500));
}

}  // namespace drover::test
