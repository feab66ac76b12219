#include <algorithm>
#include <map>
#include <random>

#include "storage/batch_builder.hpp"
#include "storage/history_pages.hpp"
#include "storage/records.hpp"
#include "tests/support/sandbox.hpp"

namespace drover::test {

TEST_CASE("each step of the metrics has the peak and the integral of all that happened in it") {
  using namespace std::chrono_literals;
  const uint32_t seed = GENERATE(range(0U, 6U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const TempFolder folder;
  Store store = Store::open(folder.path() / "store", Store::Access::read_write).value();
  Batch batch;
  std::map<Time, int64_t> cores = {{Time{}, 0}};
  MetricsSample sample;
  Time now(std::chrono::years(57));
  for (int change = 0; change < 300; ++change) {
    now += Duration(1 + (random() % (random() % 10 == 0 ? 900'000 : 8000)));
    cores[now] = static_cast<int64_t>(random() % (random() % 20 == 0 ? 1000 : 10));
    sample = sample.next({}, {cores[now]}, now);
    batch.put(keys::Key(keys::Table::metrics_samples).add(sample.time), to_record(sample));
  }
  REQUIRE(store.commit(batch));

  const Duration period = GENERATE(as<Duration>{}, 10min, 2h, 7h);
  const std::vector<MetricsSample> steps =
      read_metrics(Reader(store.latest()), {period, 20}, now).metrics_samples;
  REQUIRE(steps.size() == 21);
  for (size_t i = 1; i + 1 < steps.size(); ++i) {
    int64_t peak = 0;
    double integral = 0;
    for (auto level = std::prev(cores.lower_bound(steps[i - 1].time)); level->first < steps[i].time;
         ++level) {
      const Time until = std::min(std::next(level)->first, steps[i].time);
      peak = std::max(peak, level->second);
      integral +=
          static_cast<double>(level->second) *
          std::chrono::duration<double>(until - std::max(level->first, steps[i - 1].time)).count();
    }
    CHECK(steps[i].cores.peak == peak);
    CHECK(steps[i].cores.integral - steps[i - 1].cores.integral == Approx(integral).margin(1e-6));
  }
}

}  // namespace drover::test
