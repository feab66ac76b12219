#include "planner/explain/forecast.hpp"

#include <catch2/catch.hpp>

#include "core/base/limits.hpp"
#include "planner/explain/ranking.hpp"
#include "tests/planner/fixture.hpp"

namespace drover::test {
namespace {

constexpr uint32_t kNodeCores = 100;
constexpr uint64_t kLongQueue = 60'000;

/// The jobs take one core for one, two or three hours, and come from three users.
Demand job_in_long_queue(uint64_t number) {
  return demand(number, 1, (1 + (number % 3)) * 1h, 1,
                std::string(1, static_cast<char>('a' + (number / 3 % 3))));
}

}  // namespace

TEST_CASE("a sample of a long queue gives a job's place and start to within a twentieth") {
  const std::string policy = "[priority]\nfairshare = 0";
  PlannerFixture whole({kNodeCores}, policy);
  for (uint64_t number = 1; number <= kLongQueue; ++number) {
    whole.set_demand(job_in_long_queue(number));
  }
  const QueueSample sample = whole.planner.sample_queue();
  CHECK_FALSE(sample.is_whole_queue);
  CHECK(sample.jobs.size() < limits::kJobsReadInFull);

  const uint64_t watched = GENERATE(1000U, 15'000U, 45'000U, 60'000U);
  PlannerFixture empty({kNodeCores}, policy);
  Forecast forecast(std::move(empty.planner), empty.now);
  const auto add = [&](JobNumber job) {
    Demand asked = job_in_long_queue(value_of(job));
    asked.since = whole.now;
    forecast.add_queued(asked, {});
    return asked;
  };
  for (const auto& [job, weight, demand] : sample.jobs) {
    REQUIRE(demand.has_value() == (weight > 1));
    demand ? forecast.add_queued(*demand, {}, weight) : static_cast<void>(add(job));
  }
  const Demand own = add(JobNumber{watched});
  forecast.begin(own.job, 0);
  CHECK(static_cast<double>(count_starts_ahead(forecast.planner().state(), own) + kNodeCores) ==
        Approx(watched).epsilon(0.05));
  const Forecast::Start start = forecast.run();
  CHECK(std::chrono::duration<double, std::ratio<3600>>(start.time.value() - whole.now).count() ==
        Approx(2.0 * static_cast<double>(watched) / kNodeCores).epsilon(0.05).margin(2));
  CHECK(start.is_estimate == (watched > limits::kJobsReadInFull / 2));
}

TEST_CASE("a far-off start is estimated although fairshare moves the job up and down") {
  PlannerFixture fixture({kNodeCores});
  Forecast forecast(std::move(fixture.planner), fixture.now);
  const uint64_t users = GENERATE(3U, 7U, 12U);
  for (uint64_t number = 1; number <= 1000; ++number) {
    Demand asked = demand(number, 1, 2h, 1, fmt::format("user{}", number % users));
    asked.since = fixture.now;
    forecast.add_queued(asked, {}, number == 1000 ? 1 : 500);
  }
  forecast.begin(JobNumber{1000}, 0);
  const double hours =
      std::chrono::duration<double, std::ratio<3600>>(forecast.run().time.value() - fixture.now)
          .count();
  // The last job of a user starts near the end of the whole queue, wherever it ranks at present.
  CHECK(hours == Approx(2.0 * 500'000 / kNodeCores).epsilon(0.25));
}

TEST_CASE("a sample of a short queue has each job once") {
  PlannerFixture fixture({1});
  for (uint64_t number = 1; number <= 50; ++number) {
    fixture.set_demand(job_in_long_queue(number));
  }
  fixture.plan();
  const QueueSample sample = fixture.planner.sample_queue();
  CHECK(sample.is_whole_queue);
  CHECK(sample.jobs.size() == 49);
  CHECK(std::ranges::all_of(sample.jobs, [](const SampledJob& one) { return one.weight == 1; }));
}

}  // namespace drover::test
