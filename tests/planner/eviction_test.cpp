#include <catch2/catch.hpp>

#include "tests/planner/workbench.hpp"

namespace drover::test {
namespace {

std::string tiers(const std::string& how) {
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

/// Starts the jobs ten minutes apart.
void start_in_turn(Workbench& bench, const std::vector<Demand>& jobs) {
  for (const Demand& job : jobs) {
    bench.want(job);
    REQUIRE(bench.plan().size() == 1);
    bench.now += 10min;
  }
}

}  // namespace

TEST_CASE("preemption takes the jobs that lose least and waits for them to go") {
  Workbench bench({4, 4}, tiers("requeue"));
  start_in_turn(bench, {demand(1, 4, 9h), demand(2, 2, 9h), demand(3, 1, 9h), demand(4, 1, 9h)});
  bench.want(in_queue("urgent", demand(5, 2, 1h)));
  CHECK(bench.plan() == News{"3:requeue", "4:requeue"});
  bench.end(4);
  bench.want(demand(4, 1, 1s));
  CHECK(bench.plan().empty());
  bench.end(3);
  CHECK(bench.plan() == News{"5@b"});
}

TEST_CASE("one dear victim is taken instead of several that lose more together") {
  Workbench bench({6}, tiers("requeue"));
  bench.want(demand(1, 2, 9h));
  bench.want(demand(2, 3, 9h));
  bench.want(demand(3, 1, 9h));
  REQUIRE(bench.plan().size() == 3);
  bench.now += 1h;
  bench.want(in_queue("urgent", demand(4, 2, 1h)));
  CHECK(bench.plan() == News{"1:requeue"});
}

TEST_CASE("nothing is preempted in vain or without the right to") {
  Workbench bench({4}, tiers("checkpoint"));
  start_in_turn(bench, {demand(1, 2, 9h), in_queue("other", demand(2, 2, 1h))});
  bench.want(in_queue("other", demand(3, 2, 1h)));
  bench.want(in_queue("urgent", demand(4, 3, 1h)));
  CHECK(bench.plan().empty());
  bench.want({.job = JobNumber{3}});
  bench.end(2);
  CHECK(bench.plan() == News{"1:checkpoint"});
}

TEST_CASE("a suspended job keeps its memory and gets its cores back before anyone") {
  const bool is_rerunnable = GENERATE(true, false);
  Workbench bench({4}, tiers(is_rerunnable ? "suspend" : "requeue"));
  Demand victim = demand(1, 4, 9h);
  victim.needs.footprint.parts[0].each.memory = mebibytes(6);
  victim.needs.is_rerunnable = is_rerunnable;
  start_in_turn(bench, {victim});
  Demand greedy = in_queue("urgent", demand(2, 2, 1h));
  greedy.needs.footprint.parts[0].each.memory = mebibytes(3);
  bench.want(greedy);
  CHECK(bench.plan().empty());
  bench.want(in_queue("urgent", demand(3, 2, 1h)));
  bench.want(demand(4, 1, 1min));
  CHECK(bench.plan() == News{"1:suspend"});
  bench.confirm_suspension(1);
  CHECK(bench.plan() == News{"3@a"});
  bench.planner.reconfigure(bench.planner.policy(), {{.name = "works"}}, bench.now);
  bench.end(3);
  CHECK(bench.plan() == News{"1:resume"});
}

TEST_CASE("a preemptor whose victim never goes looks elsewhere") {
  Workbench bench({1, 1}, tiers("requeue"));
  start_in_turn(bench, {demand(1, 1, 9h), demand(2, 1, 9h)});
  bench.want(in_queue("urgent", demand(3, 1, 1h)));
  CHECK(bench.plan() == News{"2:requeue"});
  bench.now = bench.wake;
  CHECK(bench.plan() == News{"1:requeue"});
}

TEST_CASE("overtime lasts until a promised start and ends for those who have done least") {
  Workbench bench({6},
                  GENERATE("", "[planner]\npolicy = 'conservative'", "[planner]\npolicy = 'fcfs'"));
  start_in_turn(bench,
                {extending(demand(1, 2, 1h)), extending(demand(2, 2, 30min)), demand(3, 2, 1h)});
  bench.want(demand(4, 2, 1h));
  CHECK(bench.plan().empty());
  CHECK(bench.wake == bench.now + 10min);
  bench.now += 10min;
  CHECK(bench.plan() == News{"2:overtime"});
  bench.end(2);
  CHECK(bench.plan() == News{"4@a"});
  bench.now += 30min;
  CHECK(bench.plan().empty());
}

TEST_CASE("overtime is not cut short because others have ended early") {
  Workbench bench({4});
  start_in_turn(bench, {extending(demand(1, 2, 10min)), demand(2, 2, 1h)});
  bench.want(demand(3, 4, 1h));
  CHECK(bench.plan().empty());
  bench.end(2);
  CHECK(bench.plan().empty());
  CHECK(bench.wake == bench.now + 50min);
}

TEST_CASE("overtime ends when a reservation begins") {
  Workbench bench({4});
  bench.planner.reconfigure({}, {{.name = "works", .start = bench.now + 2h}}, bench.now);
  start_in_turn(bench, {extending(demand(1, 2, 90min))});
  bench.now = bench.wake;
  CHECK(bench.plan() == News{"1:overtime"});
}

}  // namespace drover::test
