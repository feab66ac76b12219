#include <catch2/catch.hpp>

#include <tuple>

#include "planner/explain/ranking.hpp"
#include "planner/replay/simulator.hpp"
#include "tests/planner/fixture.hpp"
#include "tests/support/random.hpp"

namespace drover::test {
namespace {

/// Lets jobs run one at a time, and returns their numbers in that order.
std::vector<uint64_t> order_of_starts(PlannerFixture& fixture) {
  std::vector<uint64_t> order;
  for (Actions actions; !(actions = fixture.plan()).empty(); fixture.end(order.back())) {
    order.push_back(std::stoull(actions.at(0)));
    fixture.now += 1s;
  }
  return order;
}

/// The part of a month's core time that each user gets, when all of them always have jobs waiting.
std::vector<double> shares_under(const std::string& configuration,
                                 const std::vector<Credentials>& users) {
  PlannerFixture fixture({20}, configuration);
  for (size_t job = 0; job < users.size(); ++job) {
    fixture.set_demand({JobNumber{job}, users[job], {{{{1, {1}}}}, 2h * (job + 1)}, {}, 1'000'000});
  }
  std::vector<double> shares(users.size());
  Simulator simulator(
      fixture.planner,
      {[](const Decisions::Start& start) { return start.allocation.time_limit.value(); },
       [&](const Simulator::Ending& ending) {
         shares[value_of(ending.job)] += ending.ran / std::chrono::duration<double>(720h) / 20;
       }});
  for (Time now = fixture.now; now <= fixture.now + 720h; now = simulator.next_event()) {
    simulator.finish(now);
    simulator.plan(now);
  }
  return shares;
}

}  // namespace

TEST_CASE("a few jobs are not buried by a hundred thousand that have waited for a month") {
  PlannerFixture fixture({1}, GENERATE("", "[planner]\npolicy = 'adaptive'"));
  Demand flood = demand(1, 1, 1h);
  flood.starts = 100'000;
  fixture.set_demand(flood);
  REQUIRE(fixture.plan() == Actions{"1@a"});
  fixture.now += 720h;
  fixture.set_demand(demand(2, 1, 1h, 1, "bob"));
  fixture.end(1);
  CHECK(fixture.plan() == Actions{"2@a"});
}

TEST_CASE("cores that come free together are shared out") {
  PlannerFixture fixture({4});
  for (uint64_t job = 1; job <= 8; ++job) {
    fixture.set_demand(demand(job, 1, 1h, 1, job <= 4 ? "ann" : "bob"));
  }
  CHECK(fixture.plan() == Actions{"1@a", "5@a", "2@a", "6@a"});
}

TEST_CASE("usage settles at the shares that the fairshare tree gives") {
  const std::vector<Credentials> users = {{"ann", "g1", "optics"},
                                          {"bob", "g1", "lasers"},
                                          {"cy", "g2", "lasers"},
                                          {"di", "g2", "made-up"}};
  const auto [configuration, wanted] =
      GENERATE(std::pair("", std::vector{0.25, 0.25, 0.25, 0.25}),
               std::pair("users.ann.target = 55", std::vector{0.55, 0.15, 0.15, 0.15}),
               std::pair("users.ann.ceiling = 10\nusers.bob.floor = 40\nusers.cy.target = "
                         "25\nusers.di.target = 25",
                         std::vector{0.1, 0.4, 0.25, 0.25}),
               std::pair("groups.g1.target = 80\ngroups.g2 = {}", std::vector{0.4, 0.4, 0.1, 0.1}),
               std::pair("accounts.physics.target = 80\naccounts.optics.parent = "
                         "'physics'\naccounts.lasers.parent = 'physics'",
                         std::vector{0.4, 0.2, 0.2, 0.2}));
  CAPTURE(configuration);
  CHECK_THAT(shares_under(configuration, users), Catch::Approx(wanted).margin(0.02));
}

TEST_CASE("usage halves with each half-life and outlasts the planner") {
  const std::string configuration = "[fairshare]\nhalf_life = '100h'";
  PlannerFixture fixture({4}, configuration);
  fixture.set_demand(demand(1, 2, 1h));
  fixture.plan();
  fixture.now += 1min;
  fixture.end(1);
  PlannerFixture next({4}, configuration);
  next.planner.load_history(fixture.planner.take_history(), fixture.now + 200h);
  CHECK(find_fairshare_tree(next.planner).branches.at(0).core_seconds == Approx(30).epsilon(0.001));
}

TEST_CASE("fairshare does not take a promise from a wide job") {
  PlannerFixture fixture({4});
  fixture.set_demand(demand(1, 3, 1h));
  fixture.set_demand(demand(2, 4, 1h));
  REQUIRE(fixture.plan() == Actions{"1@a"});
  fixture.now += 1min;
  fixture.set_demand(demand(3, 1, 9h, 1, "bob"));
  CHECK(fixture.plan().empty());
  Demand boosted = demand(3, 1, 9h, 1, "bob");
  boosted.needs.boost = 1000;
  fixture.set_demand(boosted);
  CHECK(fixture.plan() == Actions{"3@a"});
}

TEST_CASE("users order their own jobs and move nobody else's") {
  Random random(GENERATE(range(0U, 100U)));
  PlannerFixture fixture({1}, "[priority]\nfairshare = 0");
  std::vector<Demand> jobs;
  for (uint64_t job = 0; job < 12; ++job) {
    Demand& added = jobs.emplace_back(demand(job, 1, 1h, 1, random.one_in(2) ? "ann" : "bob"));
    added.needs.own_priority = static_cast<int32_t>(random.between(0, 4)) - 2;
    fixture.now += Duration(random.between(0, 1));
    fixture.set_demand(added);
  }
  const std::vector<uint64_t> order = order_of_starts(fixture);
  REQUIRE(order.size() == jobs.size());
  std::map<std::string, int32_t> lowest = {{"ann", 9}, {"bob", 9}};
  for (size_t turn = 0; turn < order.size(); ++turn) {
    const Demand& job = jobs[order[turn]];
    CHECK(job.who.user == jobs[turn].who.user);
    CHECK(job.needs.own_priority <= std::exchange(lowest[job.who.user], job.needs.own_priority));
  }
}

TEST_CASE("a small job passes its higher priority to only one of its owner's large jobs") {
  PlannerFixture fixture({4}, "[priority]\nfairshare = 0\nsize = -100");
  fixture.set_demand(demand(1, 4, 1h, 1, "bob"));
  fixture.set_demand(demand(2, 3, 1h));
  for (const uint64_t job : {3, 4}) {
    Demand large = demand(job, 4, 1h);
    large.needs.own_priority = 1;
    fixture.set_demand(large);
  }
  CHECK(order_of_starts(fixture) == std::vector<uint64_t>{3, 1, 4, 2});
}

TEST_CASE("jobs past a soft limit on queued jobs gain no time") {
  PlannerFixture fixture(
      {1}, "[priority]\nfairshare = 0\n[users.ann]\nlimits = { queued = [2, 'none'] }");
  for (uint64_t job = 1; job <= 5; ++job) {
    fixture.now += 1s;
    fixture.set_demand(demand(job, 1, 1h, 1, job == 5 ? "bob" : "ann"));
  }
  fixture.now += 1s;
  CHECK(order_of_starts(fixture) == std::vector<uint64_t>{1, 2, 5, 3, 4});
}

TEST_CASE("adaptive puts first the jobs that have proved short until others have aged") {
  PlannerFixture fixture({1}, "[planner]\npolicy = 'adaptive'\n[priority]\nfairshare = 0");
  for (const auto& [job, user, ran] : {std::tuple(1U, "slow", 9000s), {2, "quick", 5s}}) {
    fixture.set_demand(demand(job, 1, 3h, 1, user));
    fixture.plan();
    fixture.end(job, ran);
  }
  const auto [wait, wanted] = GENERATE(std::pair(1h, std::vector<uint64_t>{4, 3}),
                                       std::pair(2h, std::vector<uint64_t>{3, 4}));
  fixture.set_demand(demand(3, 1, 3h, 1, "slow"));
  fixture.now += wait;
  fixture.set_demand(demand(4, 1, 3h, 1, "quick"));
  CHECK(order_of_starts(fixture) == wanted);
}

TEST_CASE("a user's own order undoes no boost") {
  PlannerFixture fixture({1});
  for (const auto& [job, own_priority, boost] :
       {std::tuple(1U, 0, 0), {2, 9, -1000}, {3, 5, 0}, {4, -5, 1000}}) {
    Demand added = demand(job, 1, 1h);
    added.needs.own_priority = own_priority;
    added.needs.boost = boost;
    fixture.set_demand(added);
  }
  CHECK(order_of_starts(fixture) == std::vector<uint64_t>{4, 3, 1, 2});
}

TEST_CASE("a job is not charged for the time until its end is heard of") {
  PlannerFixture fixture({4});
  fixture.set_demand(demand(1, 2, 1h));
  const AllocationId id = fixture.planner.plan(fixture.now).starts.at(0).allocation.id;
  fixture.planner.release({.allocation = id, .node = "a", .ended = fixture.now + 1min},
                          fixture.now + 1h);
  CHECK(find_fairshare_tree(fixture.planner).branches.at(0).core_seconds ==
        Approx(120).epsilon(0.01));
}

}  // namespace drover::test
