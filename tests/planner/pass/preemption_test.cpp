#include <catch2/catch.hpp>

#include "planner/pass/victim_selector.hpp"
#include "tests/planner/fixture.hpp"

namespace drover::test {
namespace {

std::string preempting_queues(const std::string& how) {
  return fmt::format(
      "[queues.batch]\nwhen_preempted = '{}'\n[queues.urgent]\npreempts = "
      "['batch']\n[queues.other]\n",
      how);
}

Demand in_queue(const std::string& queue, Demand job) {
  job.who.queue = queue;
  return job;
}

Demand extending(Demand job) {
  job.needs.may_extend = true;
  return job;
}

Demand with_memory(Bytes memory, Demand job) {
  job.needs.footprint.parts[0].each.memory = memory;
  return job;
}

/// Starts the jobs ten minutes apart.
void start_in_turn(PlannerFixture& fixture, const std::vector<Demand>& jobs) {
  for (const Demand& job : jobs) {
    fixture.set_demand(job);
    REQUIRE(fixture.plan().size() == 1);
    fixture.now += 10min;
  }
}

}  // namespace

TEST_CASE("preemption takes the jobs that lose least and waits for them to go") {
  PlannerFixture fixture({4, 4}, preempting_queues("requeue"));
  start_in_turn(fixture, {demand(1, 4, 9h), demand(2, 2, 9h), demand(3, 1, 9h), demand(4, 1, 9h)});
  fixture.set_demand(in_queue("urgent", demand(5, 2, 1h)));
  CHECK(fixture.plan() == Actions{"3:requeue", "4:requeue"});
  fixture.end(4);
  fixture.set_demand(demand(4, 1, 1s));
  CHECK(fixture.plan().empty());
  fixture.end(3);
  CHECK(fixture.plan() == Actions{"5@b"});
}

TEST_CASE("one costly victim is taken instead of several cheap ones that lose more together") {
  PlannerFixture fixture({4}, preempting_queues("requeue"));
  start_in_turn(fixture, {demand(1, 1, 9h), demand(2, 1, 9h), demand(3, 2, 9h)});
  fixture.now += 40min;
  // Jobs 1 and 2 would lose 70 and 60 core-minutes. Job 3 would lose 100.
  fixture.set_demand(in_queue("urgent", demand(4, 2, 1h)));
  CHECK(fixture.plan() == Actions{"3:requeue"});
}

TEST_CASE("the cheapest job is spared if the victim that is needed frees enough alone") {
  PlannerFixture fixture({6}, preempting_queues("requeue"));
  fixture.set_demand(demand(1, 2, 9h));
  fixture.set_demand(demand(2, 3, 9h));
  fixture.set_demand(demand(3, 1, 9h));
  REQUIRE(fixture.plan().size() == 3);
  fixture.now += 1h;
  fixture.set_demand(in_queue("urgent", demand(4, 2, 1h)));
  CHECK(fixture.plan() == Actions{"1:requeue"});
}

TEST_CASE("nothing is preempted in vain or without the right to") {
  PlannerFixture fixture({4}, preempting_queues("checkpoint"));
  start_in_turn(fixture, {demand(1, 2, 9h), in_queue("other", demand(2, 2, 1h))});
  fixture.set_demand(in_queue("other", demand(3, 2, 1h)));
  fixture.set_demand(in_queue("urgent", demand(4, 3, 1h)));
  CHECK(fixture.plan().empty());
  fixture.set_demand({.job = JobNumber{3}});
  fixture.end(2);
  CHECK(fixture.plan() == Actions{"1:checkpoint"});
}

TEST_CASE("a suspended job keeps its memory and gets its cores back before anyone") {
  const bool is_rerunnable = GENERATE(true, false);
  PlannerFixture fixture({4}, preempting_queues(is_rerunnable ? "suspend" : "requeue"));
  Demand victim = with_memory(mebibytes(6), demand(1, 4, 9h));
  victim.needs.is_rerunnable = is_rerunnable;
  start_in_turn(fixture, {victim});
  fixture.set_demand(in_queue("urgent", with_memory(mebibytes(3), demand(2, 2, 1h))));
  CHECK(fixture.plan().empty());
  fixture.set_demand(in_queue("urgent", demand(3, 2, 1h)));
  fixture.set_demand(demand(4, 1, 1min));
  CHECK(fixture.plan() == Actions{"1:suspend"});
  fixture.confirm_suspension(1);
  CHECK(fixture.plan() == Actions{"3@a"});
  // Without the reservation, job 4 competes for the cores. With it, job 1 must resume all the same.
  if (GENERATE(false, true)) {
    fixture.planner.reconfigure(fixture.planner.policy(), {{.name = "works"}}, fixture.now);
  }
  fixture.end(3);
  CHECK(fixture.plan() == Actions{"1:resume"});
}

TEST_CASE("a preemptor whose victim never goes looks elsewhere") {
  PlannerFixture fixture({1, 1}, preempting_queues("requeue"));
  start_in_turn(fixture, {demand(1, 1, 9h), demand(2, 1, 9h)});
  fixture.set_demand(in_queue("urgent", demand(3, 1, 1h)));
  CHECK(fixture.plan() == Actions{"2:requeue"});
  fixture.now = fixture.wake;
  CHECK(fixture.plan() == Actions{"1:requeue"});
}

TEST_CASE("a job is planned again at once if the one that it waits for is suspended instead") {
  PlannerFixture fixture({4, 4},
                         preempting_queues("suspend") + "[planner]\npolicy = 'conservative'");
  start_in_turn(fixture,
                {with_memory(mebibytes(6), demand(1, 4, 1h)), in_queue("other", demand(2, 4, 9h))});
  fixture.set_demand(in_queue("other", with_memory(mebibytes(3), demand(3, 2, 1h))));
  REQUIRE(fixture.plan().empty());

  // Job 1 is past its limit, so job 3 leaves the queue and waits on node a for it to go.
  fixture.now = fixture.wake + kLongestWaitForVictims / 2;
  REQUIRE(fixture.plan().empty());
  REQUIRE(fixture.planner.starts_wanted(JobNumber{3}) == 0);

  // Job 1 is now too late for a newcomer to wait for, though job 3 has half of its wait left.
  fixture.now += kLongestWaitForVictims / 2;
  fixture.set_demand(in_queue("urgent", demand(4, 2, 1h)));
  REQUIRE(fixture.plan() == Actions{"1:suspend"});
  fixture.confirm_suspension(1);

  // Job 1 keeps the memory that job 3 was waiting for.
  fixture.end(2);
  CHECK(fixture.plan() == Actions{"4@a", "3@b"});
}

TEST_CASE("an array whose victim never goes keeps its starts that a soft limit holds back") {
  PlannerFixture fixture(
      {1}, preempting_queues("requeue") + "[users.ann]\nlimits = { queued = [1, 'none'] }");
  start_in_turn(fixture, {demand(1, 1, 9h, 1, "bob")});
  Demand array = in_queue("urgent", demand(2, 1, 1h));
  fixture.set_demand(array);
  REQUIRE(fixture.plan() == Actions{"1:requeue"});
  // Job 3 takes Ann's one place in the queue, so the array's second start goes to the backlog.
  fixture.set_demand(demand(3, 1, 1h));
  array.starts = 2;
  fixture.set_demand(array);
  fixture.now = fixture.wake;
  REQUIRE(fixture.plan().empty());
  fixture.set_demand({.job = JobNumber{3}});
  CHECK(fixture.planner.starts_wanted(JobNumber{2}) == 2);
}

TEST_CASE("overtime lasts until a promised start and ends for those who have done least") {
  PlannerFixture fixture(
      {6}, GENERATE("", "[planner]\npolicy = 'conservative'", "[planner]\npolicy = 'fcfs'"));
  start_in_turn(fixture,
                {extending(demand(1, 2, 1h)), extending(demand(2, 2, 30min)), demand(3, 2, 1h)});
  fixture.set_demand(demand(4, 2, 1h));
  CHECK(fixture.plan().empty());
  CHECK(fixture.wake == fixture.now + 10min);
  fixture.now += 10min;
  CHECK(fixture.plan() == Actions{"2:overtime"});
  fixture.end(2);
  CHECK(fixture.plan() == Actions{"4@a"});
  fixture.now += 30min;
  CHECK(fixture.plan().empty());
}

TEST_CASE("a job in overtime is ended rather than suspended if its memory is needed") {
  PlannerFixture fixture({4}, preempting_queues("suspend"));
  start_in_turn(fixture, {extending(with_memory(mebibytes(6), demand(1, 4, 20min)))});
  fixture.set_demand(in_queue("urgent", with_memory(mebibytes(3), demand(2, 2, 1h))));
  CHECK(fixture.plan().empty());
  fixture.now += 10min;
  CHECK(fixture.plan() == Actions{"1:overtime"});
  fixture.end(1);
  CHECK(fixture.plan() == Actions{"2@a"});
}

TEST_CASE("overtime is not cut short because others have ended early") {
  PlannerFixture fixture({4});
  start_in_turn(fixture, {extending(demand(1, 2, 10min)), demand(2, 2, 1h)});
  fixture.set_demand(demand(3, 4, 1h));
  CHECK(fixture.plan().empty());
  fixture.end(2);
  CHECK(fixture.plan().empty());
  CHECK(fixture.wake == fixture.now + 50min);
}

TEST_CASE("overtime ends when a reservation begins") {
  PlannerFixture fixture({4});
  fixture.planner.reconfigure({}, {{.name = "works", .start = fixture.now + 2h}}, fixture.now);
  start_in_turn(fixture, {extending(demand(1, 2, 90min))});
  fixture.now = fixture.wake;
  CHECK(fixture.plan() == Actions{"1:overtime"});
}

}  // namespace drover::test
