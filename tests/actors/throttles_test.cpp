#include "actors/dependencies/throttles.hpp"

#include <catch2/catch.hpp>

#include "tests/support/random.hpp"

namespace drover::test {

TEST_CASE("a throttle lets as many steps go ahead as it may, and no more") {
  constexpr uint64_t kJobs = 30;
  const uint64_t seed = GENERATE(range(0U, 50U));
  Random random(seed);
  const uint32_t most = random.between(1, 4);
  Throttles throttles;
  std::set<JobNumber> unready;
  for (uint64_t number = 1; number <= kJobs; ++number) {
    JobDefinition job{.number = JobNumber{number}};
    job.spec.step = std::to_string(number);
    job.spec.throttle = Throttle{"t", most};
    job.first_of_submission = JobNumber{1};
    throttles.add(job, false);
    unready.insert(job.number);
  }
  std::set<JobNumber> ready;
  std::set<JobNumber> ahead;
  while (!unready.empty() || !ahead.empty()) {
    if (ahead.empty() || (!unready.empty() && !random.one_in(3))) {
      const JobNumber job = unready.extract(random.pick(unready)).value();
      ready.insert(job);
      throttles.on_ready(job);
    } else {
      throttles.on_ended(ahead.extract(random.pick(ahead)).value());
    }
    for (const auto& [job, revision] : throttles.take_turns()) {
      REQUIRE(ready.erase(job) == 1);
      ahead.insert(job);
    }
    REQUIRE(ahead.size() == std::min<size_t>(most, ahead.size() + ready.size()));
  }
}

}  // namespace drover::test
