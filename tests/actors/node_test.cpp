#include "actors/node/node.hpp"

#include "actors/job/job.hpp"
#include "tests/actors/fixture.hpp"

namespace drover::test {
namespace {

constexpr Duration kTestLease = std::chrono::seconds(80);

/// A connected node that has been given one attempt.
struct NodeUnderTest {
  explicit NodeUnderTest(JobSpec spec = {}, bool reports_usage = true)
      : attempt{{stored.submit(std::move(spec))}, 1} {
    hello.reports_usage = reports_usage;
    hello.facts.revision = kProtocolRevision;
    join();
    launched = launch(attempt);
  }

  RecordingOutbox send(const NodeMessage& message) { return deliver(node, message); }
  RecordingOutbox join() { return send(AgentJoined{SessionId{++sessions}, hello}); }

  /// Stores another job, and returns the id of its first attempt.
  AttemptId submit() { return {{stored.submit({})}, 1}; }

  /// Gives the node its part of a first attempt that runs on `nodes`.
  RecordingOutbox launch(const AttemptId& id, const std::vector<std::string>& nodes = {"n1"}) {
    const JobStatus status{.attempts = 1, .allocation = allocation_on(nodes), .started = kNoon};
    return send(launch_of(id.job, "ann", status, status.allocation->position_of("n1").value()));
  }

  RecordingOutbox command(NodeAction action) {
    return send(NodeCommand{{.user = "root"}, {action, "n1"}});
  }

  /// Lets ticks pass with no heartbeat. Returns how long it took until the attempt was reported.
  std::optional<Duration> silence_until_report() {
    const Duration tick = heartbeat_interval(kTestLease);
    for (Duration silence{}; silence < 3 * kTestLease; silence += tick) {
      if (!send(Tick{}).all<NodeReport>().empty()) {
        return silence;
      }
    }
    return std::nullopt;
  }

  JournalledStore stored;
  AttemptId attempt;
  Node node{{.name = "n1"}, stored.reader, {.lease = kTestLease}};
  AgentHello hello{.node = "n1", .incarnation = Incarnation{1}, .capacity = {4}};
  uint64_t sessions = 0;
  RecordingOutbox launched;
};

}  // namespace

TEST_CASE("a node sends a launch again only if it never arrived") {
  NodeUnderTest node;
  CHECK(node.launched.orders<LaunchOrder>().size() == 1);
  CHECK(node.join().orders<LaunchOrder>().size() == 1);
  node.hello.attempts = {node.attempt};
  CHECK(node.join().orders<LaunchOrder>().empty());
}

TEST_CASE("a node that has rebooted reports its attempts as lost") {
  NodeUnderTest node;
  node.hello.incarnation = Incarnation{2};
  const RecordingOutbox out = node.join();
  CHECK(out.only<NodeReport>().result.outcome.reason == Reason::lost);
  CHECK(out.orders<LaunchOrder>().empty());
}

TEST_CASE("a node reports a result once, and acknowledges it only after the job has") {
  NodeUnderTest node;
  const AttemptResult result{node.attempt, {.reason = Reason::exited, .exit_code = 0}};
  const RecordingOutbox out = node.send(result);
  CHECK(out.all<NodeReport>().size() == 1);
  CHECK(out.orders<Acknowledgement>().empty());
  CHECK(node.send(result).all<NodeReport>().empty());
  CHECK(node.send(Acknowledgement{node.attempt}).orders<Acknowledgement>().size() == 1);
}

TEST_CASE("a silent node's attempt is given up after its lease, and killed when it is back") {
  NodeUnderTest node;
  CHECK(node.silence_until_report().value() > kTestLease);
  node.hello.attempts = {node.attempt};
  const RecordingOutbox out = node.join();
  CHECK(out.orders<StopOrder>().at(0).is_superseded);
  CHECK(out.only<NodeAvailability>().node.state == NodeState::suspect);
  CHECK(node.send(AttemptResult{node.attempt}).only<NodeAvailability>().node.state ==
        NodeState::up);
}

TEST_CASE("a node launches nothing until a superseded attempt has given up its cores") {
  NodeUnderTest node;
  REQUIRE(node.silence_until_report().has_value());
  const AttemptId next = node.submit();
  CHECK(node.launch(next).orders<LaunchOrder>().empty());
  node.hello.attempts = {node.attempt};
  CHECK(node.join().orders<LaunchOrder>().empty());

  const auto launches = node.send(AttemptResult{node.attempt}).orders<LaunchOrder>();
  REQUIRE(launches.size() == 1);
  CHECK(launches.front().attempt == next);
}

TEST_CASE("a node resumes nothing until a superseded attempt has given up its cores") {
  // The suspended job is not rerunnable, so the silence costs only its preemptor's attempt.
  NodeUnderTest node({.rerunnable = false});
  node.send(PreemptOrder{node.attempt, {.is_suspended = true}});
  const AttemptId preemptor = node.submit();
  node.launch(preemptor);
  REQUIRE(node.silence_until_report().has_value());
  CHECK(node.send(PreemptOrder{node.attempt, {.is_suspended = false}})
            .orders<PreemptOrder>()
            .empty());
  node.hello.attempts = {node.attempt, preemptor};
  CHECK(node.join().orders<PreemptOrder>().empty());

  const auto orders = node.send(AttemptResult{preemptor}).orders<PreemptOrder>();
  REQUIRE(orders.size() == 1);
  CHECK(orders.front().attempt == node.attempt);
  CHECK_FALSE(orders.front().preemption.is_suspended);
}

TEST_CASE("a job whose overtime is ended is suspended on every node, but evicted on the first") {
  NodeUnderTest node;
  const AttemptId parallel = node.submit();
  const bool is_first = GENERATE(true, false);
  if (is_first) {
    node.launch(parallel, {"n1", "n2"});
    node.send(OtherNodesReady{parallel});
  } else {
    node.launch(parallel, {"n2", "n1"});
  }
  const PreemptOrder order{parallel, {.is_suspended = true, .eviction = Eviction::overtime}};
  const auto orders = node.send(order).orders<PreemptOrder>();
  REQUIRE(orders.size() == 1);
  CHECK(orders.front().preemption.is_suspended);
  CHECK(orders.front().preemption.eviction == (is_first ? Eviction::overtime : Eviction::none));
}

TEST_CASE("a silent node gives up its part of a stopped job, even one that is not rerunnable") {
  NodeUnderTest node({.rerunnable = false});
  node.send(StopOrder{node.attempt});
  CHECK(node.silence_until_report().value() > kTestLease);
}

TEST_CASE("only an operator gives up an attempt that must not run again, on a silent node") {
  NodeUnderTest node({.rerunnable = false});
  const auto refusal = node.command(NodeAction::abandon).only<NodeCommit>().receipt.value();
  CHECK(response_in<Error>(refusal.response).fault == Fault::wrong_state);
  CHECK_FALSE(node.silence_until_report().has_value());
  CHECK(node.command(NodeAction::abandon).only<NodeReport>().result.outcome.reason == Reason::lost);
}

TEST_CASE("a node that fails a launch is out of service before its job is queued again") {
  NodeUnderTest node;
  const RecordingOutbox out =
      node.send(AttemptResult{node.attempt, {.reason = Reason::node_fault, .detail = "no disk"}});
  CHECK(out.is_in_order<NodeAvailability, NodeReport>());
  CHECK(out.only<NodeAvailability>().node.state == NodeState::suspect);
  CHECK(node.send(out.only<FaultPauseOver>()).only<NodeAvailability>().node.state == NodeState::up);
}

TEST_CASE("a node tells of an attempt's start only when asked, and once it has usage") {
  NodeUnderTest node;
  const Heartbeat running{.usage = {{node.attempt}}};
  SECTION("asked first") {
    CHECK(node.send(StartWatch{node.attempt}).all<AttemptBegan>().empty());
    CHECK(node.send(Heartbeat{}).all<AttemptBegan>().empty());
    CHECK(node.send(running).all<AttemptBegan>().size() == 1);
    CHECK(node.send(running).all<AttemptBegan>().empty());
  }
  SECTION("asked later") {
    CHECK(node.send(running).all<AttemptBegan>().empty());
    CHECK(node.send(StartWatch{node.attempt}).all<AttemptBegan>().size() == 1);
  }
}

TEST_CASE("with an agent that reports no usage, an attempt has begun if it outlasts a heartbeat") {
  NodeUnderTest node({}, false);
  CHECK(node.send(StartWatch{node.attempt}).all<AttemptBegan>().empty());
  const bool bounces = GENERATE(false, true);
  if (bounces) {
    node.send(AttemptResult{node.attempt, {.reason = Reason::node_fault}});
  }
  CHECK(node.send(Heartbeat{}).all<AttemptBegan>().empty() == bounces);
}

TEST_CASE("a node stores the steps of its own attempt until that has ended") {
  NodeUnderTest node;
  const auto is_stored = [&](const AttemptId& attempt) {
    return !node.send(StepReport{attempt, {{}}}).all<StepReport>().empty();
  };
  CHECK(is_stored(node.attempt));
  CHECK_FALSE(is_stored(node.submit()));
  node.send(AttemptResult{node.attempt});
  CHECK_FALSE(is_stored(node.attempt));
}

}  // namespace drover::test
