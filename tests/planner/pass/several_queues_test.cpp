#include <catch2/catch.hpp>

#include <algorithm>
#include <string>
#include <vector>

#include "planner/explain/wait_reasons.hpp"
#include "tests/planner/fixture.hpp"

namespace drover::test {
namespace {

constexpr const char* kTwoQueues = "default_queue = 'left'\n[queues.left]\n[queues.right]\n";

/// The queue "left" has node a, and "right" has node b.
Demand in_queues(uint64_t number, const std::vector<std::string>& queues, uint32_t cores = 2) {
  Demand job = demand(number, cores, 1h);
  for (uint32_t position = 0; position < queues.size(); ++position) {
    DemandElsewhere there{position, job.who, job.needs};
    there.who.queue = queues[position];
    there.needs.footprint.parts.front().properties = {queues[position] == "left" ? "a" : "b"};
    job.elsewhere.push_back(there);
  }
  job.who = job.elsewhere.front().who;
  job.needs = job.elsewhere.front().needs;
  job.elsewhere.erase(job.elsewhere.begin());
  return job;
}

WaitCause cause_of(PlannerFixture& site, uint64_t job) {
  return find_wait_reasons(site.planner, {JobNumber{job}}).front().cause;
}

}  // namespace

TEST_CASE("a job that names several queues starts once, in the first that has room") {
  const std::string discipline = GENERATE("fcfs", "easy", "conservative", "adaptive");
  CAPTURE(discipline);
  Policy policy = policy_of(kTwoQueues);
  policy.discipline = static_cast<Discipline>(std::ranges::find(kDisciplineNames, discipline) -
                                              kDisciplineNames.begin());
  PlannerFixture site({2, 2});
  site.planner.reconfigure(policy, {}, site.now);
  for (const uint64_t job : {1, 2, 3, 4}) {
    site.set_demand(in_queues(job, {"right", "left"}));
  }
  CHECK(site.plan() == Actions{"1@b", "2@a"});
  site.end(2);
  CHECK(site.plan() == Actions{"3@a"});
  site.end(1);
  CHECK(site.plan() == Actions{"4@b"});
  site.end(3);
  CHECK(site.plan().empty());
}

TEST_CASE("a queue's priority gives a job no turn in another queue") {
  PlannerFixture site({2, 2},
                      "default_queue = 'left'\n[queues.left]\n[queues.right]\npriority = 5\n");
  site.set_demand(in_queues(1, {"right"}));
  REQUIRE(site.plan() == Actions{"1@b"});
  site.set_demand(in_queues(2, {"left"}));
  site.set_demand(in_queues(3, {"right", "left"}));
  CHECK(site.plan() == Actions{"2@a"});
}

TEST_CASE("the planner says what each job waits for without making a pass") {
  PlannerFixture site({2, 2}, std::string(kTwoQueues) + "[users.bob]\nlimits = { cores = 1 }\n");
  for (const uint64_t job : {1, 2, 3}) {
    site.set_demand(in_queues(job, {"left"}));
  }
  site.set_demand(in_queues(4, {"right"}));
  site.set_demand(in_queues(5, {"right"}, 3));
  Demand limited = in_queues(6, {"right"});
  limited.who.user = "bob";
  site.set_demand(limited);
  REQUIRE(site.plan() == Actions{"1@a", "4@b"});

  CHECK(cause_of(site, 1) == WaitCause::none);
  CHECK(cause_of(site, 2) == WaitCause::resources);
  CHECK(cause_of(site, 3) == WaitCause::priority);
  CHECK(cause_of(site, 5) == WaitCause::nodes_unavailable);
  const WaitReason limit = find_wait_reasons(site.planner, {JobNumber{6}}).front();
  CHECK(limit.cause == WaitCause::limit);
  CHECK(limit.credential == Credential::user);
  CHECK(limit.resource == LimitedResource::cores);
}

}  // namespace drover::test
