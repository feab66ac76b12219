#include "runtime/queries/use_series.hpp"

#include <catch2/catch.hpp>

#include <algorithm>

namespace drover {

using namespace std::chrono_literals;

TEST_CASE("a long job's use keeps its start, its mean and its peak in a bounded space") {
  const Time start(500'000h);
  UseSeries series;
  for (int report = 0; report < 100'000; ++report) {
    series.add(start + (report * 5s), {report % 2 * 4.0, mebibytes(report == 777 ? 900 : 1)});
  }
  const auto [samples] = UseSeries::sum({series}, start + 500'000s);
  CHECK(samples.size() <= UseSeries::kMostIntervals);
  CHECK(samples.size() >= UseSeries::kMostIntervals / 2);
  CHECK(samples.front().time - start < 10'000s);
  CHECK(samples.back().time == start + 500'000s);
  CHECK(samples.at(20).use.cores == Approx(2).epsilon(0.01));
  CHECK(std::ranges::count(samples, mebibytes(900),
                           [](const auto& one) { return one.use.memory; }) == 1);
}

TEST_CASE("the use of nodes that report at different moments adds up") {
  const Time start(500'000h);
  std::vector<UseSeries> nodes(2);
  for (int report = 0; report < 3; ++report) {
    nodes[0].add(start + (report * 10s), {1, mebibytes(1)});
    nodes[1].add(start + (report * 10s) + 3s, {2, mebibytes(2)});
  }
  std::vector<double> cores;
  for (const auto& [time, use] : UseSeries::sum(nodes, start + 1min).samples) {
    cores.push_back(use.cores);
  }
  CHECK(cores == std::vector<double>{1, 3, 3, 3, 3, 3});
}

}  // namespace drover
