#include <catch2/catch.hpp>
#include <fmt/format.h>

#include <map>
#include <numeric>
#include <random>

#include "tests/planner/fixture.hpp"

namespace drover::test {

TEST_CASE("a user's jobs never hold more nodes than the limit, and all of them run") {
  const uint32_t seed = GENERATE(range(0U, 30U));
  const char* policy = GENERATE("easy", "conservative", "adaptive");
  CAPTURE(seed, policy);
  std::mt19937 random(seed);
  PlannerFixture fixture(
      {4, 4, 2, 2, 1},
      fmt::format("[planner]\npolicy = '{}'\n[users.ann]\nlimits.nodes = 3", policy));
  constexpr uint64_t kJobs = 30;
  for (uint64_t job = 1; job <= kJobs; ++job) {
    Demand one =
        demand(job, 1, 1h * (1 + (random() % 3)), 1 + (random() % 3), job % 3 == 0 ? "bob" : "ann");
    one.needs.footprint.parts[0].may_share_node = random() % 2 == 0;
    fixture.set_demand(one);
  }
  std::map<uint64_t, size_t> running;
  for (uint64_t ended = 0; ended < kJobs; ++ended) {
    for (const std::string& start : fixture.plan()) {
      const uint64_t job = std::stoull(start);
      running[job] = job % 3 == 0 ? 0 : start.size() - start.find('@') - 1;
    }
    REQUIRE(std::accumulate(running.begin(), running.end(), size_t{0},
                            [](size_t sum, const auto& job) { return sum + job.second; }) <= 3);
    REQUIRE(!running.empty());
    fixture.now += 1min;
    fixture.end(
        running.extract(std::next(running.begin(), static_cast<int>(random() % running.size())))
            .key());
  }
}

}  // namespace drover::test
