// drover-simulation [failover] FIRST [COUNT [BUG]] runs that many seeds, of one server or of
// several. Given one seed alone, it prints everything that happens. BUG plants a fault in the
// server, which some seed should then find.

#include <cstdio>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"
#include "tests/simulation/failover/failover.hpp"
#include "tests/simulation/simulation.hpp"

namespace drover::test {
namespace {

using Bugs = std::map<std::string_view, PlantedBug>;

template <class Kind>
int run_seeds(std::span<const std::string_view> words, std::string_view mode, const Bugs& bugs) {
  const auto first = parse_integer<uint64_t>(words.empty() ? "" : words[0]);
  const auto count = parse_integer<uint64_t>(words.size() > 1 ? words[1] : "1");
  if (!first || !count || (words.size() > 2 && !bugs.contains(words[2])) || words.size() > 3) {
    fmt::print(stderr, "usage: drover-simulation {}FIRST_SEED [COUNT [BUG]]\nBUG is one of:", mode);
    for (const auto& [name, bug] : bugs) {
      fmt::print(stderr, " {}", name);
    }
    fmt::print(stderr, "\n");
    return 2;
  }
  typename Kind::EventCounts counts;
  for (uint64_t seed = *first; seed < *first + *count; ++seed) {
    try {
      Kind(seed, counts, words.size() == 1, words.size() > 2 ? bugs.at(words[2]) : PlantedBug::none)
          .run();
    } catch (const std::exception& failure) {
      fmt::print("Seed {0} failed: {1}. Replay it with: drover-simulation {2}{0}\n", seed,
                 failure.what(), mode);
      return 1;
    }
  }
  fmt::print("{} passed, with\n", counted(*count, "seed"));
  for (const auto& [what, times] : counts) {
    fmt::print("{:>10} {}\n", times, what);
  }
  return 0;
}

}  // namespace
}  // namespace drover::test

int main(int argc, char** argv) try {
  using namespace drover::test;
  using enum PlantedBug;
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  if (!words.empty() && words.front() == "failover") {
    return run_seeds<failover::Simulation>(
        std::span(words).subspan(1), "failover ",
        {{"answer-before-standby-sync", answer_before_standby_sync},
         {"deposed-renewal", deposed_renewal},
         {"stale-promotion", stale_promotion}});
  }
  return run_seeds<Simulation>(words, "",
                               {{"unsynced-commit", unsynced_commit},
                                {"early-requeue", early_requeue},
                                {"forgotten-allocation", forgotten_allocation}});
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
