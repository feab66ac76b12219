#include "actors/job/job.hpp"

#include "actors/dependencies/dependency_tracker.hpp"
#include "actors/job/job_actor.hpp"
#include "actors/job/job_actor_table.hpp"
#include "core/model/common/constraint.hpp"
#include "tests/actors/fixture.hpp"

namespace drover::test {
namespace {

/// One stored job, whose commits are written as it makes them.
struct JobUnderTest {
  explicit JobUnderTest(JobSpec spec = {})
      : number(stored.submit(std::move(spec))), job(Job::load(stored.reader, number).value()) {}

  RecordingOutbox send(const JobMessage& message) {
    RecordingOutbox out = deliver(job, message);
    after_sync = stored.commit(out);
    return out;
  }

  /// A job of more than two nodes handles their messages in a later step.
  RecordingOutbox send_in_wide_job(const JobMessage& message) {
    send(message);
    return send(ReportsDue{});
  }

  RecordingOutbox launch_ahead() {
    Allocation allocation = allocation_on({"n1"}, ++offers);
    allocation.chain = AllocationId{1};
    return send(Offer{allocation});
  }

  RecordingOutbox tell_of_launch(bool has_started) {
    return send(LaunchOutcome{{{number}, 1}, AllocationId{offers}, has_started});
  }

  RecordingOutbox start(const std::vector<std::string>& nodes = {"n1"}) {
    return send(Offer{allocation_on(nodes, ++offers)});
  }

  RecordingOutbox report(Outcome outcome, const std::string& node = "n1") {
    return send(NodeReport{node, {attempt(), std::move(outcome)}});
  }

  RecordingOutbox command(Action action, const std::string& user = "ann") {
    return send(JobCommand{{.user = user}, {action, {number}}});
  }

  [[nodiscard]] JobStatus status() const { return stored.reader.record({number}).value(); }
  [[nodiscard]] AttemptId attempt() const { return {{number}, status().attempts}; }

  JournalledStore stored;
  JobNumber number;
  Job job;
  uint64_t offers = 0;
  RecordingOutbox after_sync;
};

Outcome exited_with(int32_t code) { return {.reason = Reason::exited, .exit_code = code}; }

}  // namespace

TEST_CASE("an ordinary job makes two commits, each ahead of what follows from it") {
  JobUnderTest job;
  const RecordingOutbox started = job.start();
  CHECK(started.all<Commit>().size() == 1);
  CHECK(started.is_in_order<Commit, Launch>());
  CHECK(started.all<StartWatch>().empty());
  CHECK(job.status().state == State::running);

  const RecordingOutbox ended = job.report(exited_with(0));
  CHECK(ended.all<Commit>().size() == 1);
  CHECK(ended.is_in_order<Commit, Acknowledgement>());
  CHECK(ended.is_in_order<Commit, Release>());
  CHECK(ended.only<JobsLeft>().jobs == 1);
  CHECK(job.status().state == State::succeeded);
  CHECK(job.status().has_started());
}

TEST_CASE("the reports of a wide job's nodes share a commit") {
  JobUnderTest job;
  const std::vector<std::string> nodes = {"n1", "n2", "n3", "n4"};
  job.start(nodes);
  for (const std::string& node : nodes) {
    const RecordingOutbox out = job.report(exited_with(0), node);
    CHECK(out.all<ReportsDue>().size() == (node == "n1" ? 1 : 0));
    CHECK(out.all<Acknowledgement>().empty());
  }
  const RecordingOutbox out = job.send(ReportsDue{});
  CHECK(out.all<Commit>().size() == 1);
  CHECK(out.is_in_order<Commit, Acknowledgement>());
  CHECK(out.all<Acknowledgement>().size() == nodes.size());
  CHECK(out.all<Release>().size() == nodes.size());
  CHECK(job.status().state == State::succeeded);
}

TEST_CASE("a job that was just held or cancelled gives an offer back") {
  JobUnderTest job;
  job.command(GENERATE(Action::hold, Action::cancel));
  const RecordingOutbox out = job.start();
  CHECK(out.only<Release>().allocation == AllocationId{1});
  CHECK(out.all<Launch>().empty());
  CHECK(job.status().attempts == 0);
}

TEST_CASE("a failure spends a retry, and a fault of the node spends none") {
  JobUnderTest job({.retries = 1});
  job.start();
  job.report({.reason = Reason::node_fault});
  job.start();
  job.report(exited_with(1));
  CHECK(job.status().state == State::queued);
  job.start();
  job.report(exited_with(1));
  CHECK(job.status().state == State::failed);
  CHECK(job.status().attempts == 3);
}

TEST_CASE("a job whose attempt is lost runs again only if it is rerunnable") {
  const bool is_rerunnable = GENERATE(true, false);
  JobUnderTest job({.rerunnable = is_rerunnable});
  job.start();
  job.report({.reason = Reason::lost});
  CHECK(job.status().state == (is_rerunnable ? State::queued : State::failed));
}

TEST_CASE("a late result of an earlier attempt changes nothing") {
  JobUnderTest job;
  job.start();
  const AttemptId first = job.attempt();
  job.report({.reason = Reason::lost});
  job.start();
  CHECK(job.send(NodeReport{"n1", {first, exited_with(0)}}).all<Commit>().empty());
  CHECK(job.status().state == State::running);
}

TEST_CASE("a cancelled job keeps its allocation until its node reports") {
  JobUnderTest job;
  job.start();
  const RecordingOutbox out = job.command(Action::cancel);
  CHECK(out.only<StopOrder>().attempt == job.attempt());
  CHECK(out.all<Release>().empty());
  CHECK(job.status().state == State::exiting);
  CHECK(job.report({.reason = Reason::signalled}).all<Release>().size() == 1);
  CHECK(job.status().state == State::cancelled);
}

TEST_CASE("a job refuses the commands of another user") {
  JobUnderTest job;
  job.command(Action::cancel, "bob");
  CHECK(response_in<Error>(job.after_sync.only<Answer>().response).fault == Fault::forbidden);
  CHECK(job.status().state == State::queued);
}

TEST_CASE("a parallel job starts once its other nodes are ready, and ends with the last report") {
  JobUnderTest job;
  CHECK(job.start({"n1", "n2", "n3"}).all<Launch>().size() == 3);
  const auto ready = [&](const std::string& node) {
    return job.send_in_wide_job(NodeReady{node, job.attempt()}).all<OtherNodesReady>().size();
  };
  CHECK(ready("n2") == 0);
  CHECK(ready("n2") == 0);
  CHECK(ready("n3") == 1);

  const auto report = [&](const std::string& node, const Outcome& outcome) {
    return job.send_in_wide_job(NodeReport{node, {job.attempt(), outcome}});
  };
  CHECK(report("n1", exited_with(0)).all<StopOrder>().size() == 2);
  report("n2", {.reason = Reason::cancelled});
  CHECK(job.status().state == State::exiting);
  report("n3", {.reason = Reason::cancelled});
  CHECK(job.status().state == State::succeeded);
}

TEST_CASE("a job that is launched ahead is queued until its node starts it") {
  JobUnderTest job;
  CHECK(job.launch_ahead().is_in_order<Commit, Launch>());
  CHECK(job.status().state == State::queued);
  CHECK(job.status().attempts == 0);
  job.tell_of_launch(true);
  CHECK(job.status().state == State::running);
  CHECK(job.status().attempts == 1);
}

TEST_CASE("a hold of a job that is launched ahead waits to hear whether it has started") {
  JobUnderTest job;
  job.launch_ahead();
  CHECK(job.command(Action::hold).all<RecallOrder>().size() == 1);
  CHECK(job.after_sync.all<Answer>().empty());

  const bool has_started = GENERATE(false, true);
  CHECK(job.tell_of_launch(has_started).all<Release>().size() == (has_started ? 0 : 1));
  CHECK(job.after_sync.all<Answer>().size() == 1);
  CHECK(job.status().state == (has_started ? State::running : State::held));
  CHECK(job.status().attempts == (has_started ? 1U : 0U));
}

TEST_CASE("a launch that is lost with its node is not one of the job's losses") {
  JobUnderTest job;
  job.launch_ahead();
  job.send(NodeReport{"n1", {{{job.number}, 1}, {.reason = Reason::lost}}});
  CHECK(job.status().state == State::queued);
  CHECK(job.status().losses == 0);
  CHECK_FALSE(job.status().ahead);
}

TEST_CASE("a parallel job that is not rerunnable is queued again only if it never started") {
  const bool has_started = GENERATE(false, true);
  JobUnderTest job({.rerunnable = false});
  job.start({"n1", "n2"});
  const Outcome first = has_started ? exited_with(1) : Outcome{.reason = Reason::node_fault};
  CHECK(job.report(first, "n1").all<StopOrder>().size() == 1);
  // The second node is silent, so its part is given up.
  job.report({.reason = Reason::lost}, "n2");
  CHECK(job.status().state == (has_started ? State::failed : State::queued));
}

TEST_CASE("output that is delivered before its parallel job ends is not waited for") {
  JobUnderTest job;
  job.start({"n1", "n2"});
  AttemptResult result{.attempt = job.attempt(), .outcome = exited_with(0), .keeps_files = true};
  result.outcome.undelivered = "the submit host is down";
  job.send(NodeReport{"n1", result});
  REQUIRE(job.status().state == State::exiting);

  // Files that were only fetched have left the node too, but are not at their proper paths.
  const bool is_delivered = GENERATE(true, false);
  const Control collection{
      .action = Action::collect, .job = {job.number}, .attempt = 1, .is_delivered = is_delivered};
  job.send(JobCommand{{.user = "ann"}, collection});
  job.report({.reason = Reason::cancelled}, "n2");
  CHECK(job.status().state == State::succeeded);
  CHECK(job.status().kept.empty());
  CHECK(job.status().awaits_delivery == !is_delivered);
}

TEST_CASE("a job whose lines have joined a shared file does not start afresh") {
  JobUnderTest job({.retries = 0});
  job.start({"n1", "n2"});
  const AttemptEnd end = GENERATE(AttemptEnd::succeeded, AttemptEnd::failed);
  job.send(Settlement{{.user = "ann"}, job.attempt(), end});
  CHECK(job.command(Action::requeue).all<StopOrder>().empty());
  const bool is_first_lost_first = GENERATE(true, false);
  job.report({.reason = Reason::lost}, is_first_lost_first ? "n1" : "n2");
  job.report({.reason = Reason::lost}, is_first_lost_first ? "n2" : "n1");
  CHECK(job.status().state == (end == AttemptEnd::succeeded ? State::succeeded : State::failed));
}

TEST_CASE("an attempt that is going to be repeated is not settled") {
  JobUnderTest job({.retries = 1});
  job.start();
  const bool is_requeued = GENERATE(true, false);
  if (is_requeued) {
    job.command(Action::requeue);
  }
  job.send(Settlement{
      {.user = "ann"}, job.attempt(), is_requeued ? AttemptEnd::succeeded : AttemptEnd::failed});
  CHECK_FALSE(job.status().settled.has_value());
  job.report(exited_with(is_requeued ? 0 : 1));
  CHECK(job.status().state == State::queued);
}

TEST_CASE("files that a node brings back after its member has ended are recorded and fetched") {
  JobUnderTest job({.array = parse_array("1-1").value()});
  const AttemptId lost = job.start().only<Launch>().attempt;
  job.send(NodeReport{"n1", {lost, {.reason = Reason::lost}}});
  job.send(NodeReport{"n2", {job.start({"n2"}).only<Launch>().attempt, exited_with(0)}});

  const RecordingOutbox out = job.send(LateFiles{"n1", lost});
  CHECK(out.is_in_order<Commit, Acknowledgement>());
  CHECK(out.is_in_order<Commit, DeliveryWanted>());
  CHECK(job.status().keeps_files());
  job.send(JobCommand{{.user = "ann"}, {.action = Action::collect, .job = lost.job, .attempt = 1}});
  CHECK_FALSE(job.status().keeps_files());
  CHECK_FALSE(job.stored.reader.record(lost.job).value().outcome.undelivered.has_value());
}

TEST_CASE("an array starts its members in order, up to its running limit") {
  JobUnderTest job({.array = parse_array("1-3%2").value()});
  const AttemptId first = job.start().only<Launch>().attempt;
  CHECK(first.job.index == 1);
  CHECK(job.start().only<Launch>().attempt.job.index == 2);
  CHECK(job.start().all<Launch>().empty());
  job.send(NodeReport{"n1", {first, exited_with(0)}});
  CHECK(job.start().only<Launch>().attempt.job.index == 3);
}

TEST_CASE("a wait for a job's start ends only with an attempt that really runs") {
  JobUnderTest parent;
  DependencyTracker tracker(parent.stored.reader);
  const auto tell_tracker = [&] {
    return deliver(tracker, parent.after_sync.only<CommittedEvents>());
  };
  const JobNumber child =
      parent.stored.submit({.dependencies = {{Condition::started, {parent.number}}}});
  deliver(tracker, WaitingJobs{{child}});

  parent.start();
  CHECK(tell_tracker().all<DependenciesMet>().empty());
  parent.report({.reason = GENERATE(Reason::node_fault, Reason::no_account, Reason::lost)});
  CHECK(tell_tracker().all<DependenciesMet>().empty());

  parent.start();
  const AttemptId watched =
      parent.send(tell_tracker().only<StartQuery>()).only<StartWatch>().attempt;
  CHECK(watched.number == 2);
  parent.send(AttemptBegan{watched});
  CHECK(tell_tracker().all<DependenciesMet>().size() == 1);
}

TEST_CASE("a job's actor is passivated only if no message is on its way to it") {
  JournalledStore stored;
  const JobNumber number = stored.submit({});
  JobActorTable<JobActor> actors;
  int spawned = 0;
  const auto count_message = [&]() -> JobActor& {
    return actors.count_message(number, [&] {
      ++spawned;
      return JobActor(number, stored.reader);
    });
  };
  const JobCommand hold{{.user = "ann"}, {Action::hold, {number}}};

  const auto first = deliver(count_message(), hold).only<Passivate>();
  count_message();
  CHECK_FALSE(actors.passivate(first).has_value());
  CHECK(actors.passivate(deliver(actors.at(number), hold).only<Passivate>()).has_value());
  CHECK(spawned == 1);
  CHECK(deliver(count_message(), Offer{allocation_on({"n1"})}).all<Passivate>().empty());
  CHECK(spawned == 2);
}

TEST_CASE("a job starts in another queue only once its move is durable") {
  const bool is_preempted_meanwhile = GENERATE(false, true);
  JobUnderTest job({.other_queues = {{.position = 1, .queue = "other"}}});
  CHECK(job.send(Offer{allocation_on({"n1"}), std::nullopt, "other"}).all<Launch>().empty());
  CHECK(job.stored.reader.definition(job.number).value().spec.queue_names() ==
        std::vector<std::string>{"batch", "other"});
  CHECK(job.stored.reader.definition(job.number).value().spec.queue == "other");
  const auto committed = job.after_sync.only<AlterationCommitted>();
  if (is_preempted_meanwhile) {
    CHECK(job.send(Preempt{AllocationId{1}}).only<Release>().allocation == AllocationId{1});
  }
  CHECK(job.send(committed).all<Launch>().empty() == is_preempted_meanwhile);
}

TEST_CASE("an exit rule retries after its delay, and then puts the job on hold") {
  JobUnderTest job(
      {.exit_rules = {
           {.endings = {0}, .retries = 1, .delay = std::chrono::minutes(1), .holds = true}}});
  job.start();
  job.report(exited_with(0));
  CHECK(job.status().state == State::waiting);
  const Time due = job.after_sync.only<NewStartTime>().due;
  CHECK(due == kNoon + std::chrono::minutes(1));
  job.send(StartTimeReached{due});
  job.start();
  job.report(exited_with(0));
  CHECK(job.status().state == State::held);
  job.command(Action::release);
  job.start();
  job.report(exited_with(1));
  CHECK(job.status().state == State::failed);
}

TEST_CASE("a job that an old agent would run wrongly asks for a current one") {
  JobDefinition job;
  const auto constraints = [&] {
    return demand_of(job, {}).needs.footprint.parts.front().properties;
  };
  CHECK(constraints().empty());
  job.spec.command.end_signal = Signal::usr2;
  CHECK(constraints() == std::vector{std::string(kCurrentAgent)});
  CHECK_FALSE(NodeRecord{}.is(kCurrentAgent));
  CHECK(NodeRecord{.facts = {.revision = kProtocolRevision}}.is(kCurrentAgent));
}

TEST_CASE("a job refuses an offer that comes after its latest start") {
  JobUnderTest job({.start_before = kNoon});
  CHECK(job.start().all<Release>().size() == 1);
  CHECK(job.status().outcome.detail == kMissedLatestStart);
}

}  // namespace drover::test
