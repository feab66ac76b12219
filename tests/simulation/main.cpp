// drover-simulation FIRST [COUNT [BUG]] runs that many seeds. Given one seed alone, it prints
// everything that happens. BUG plants a fault in the server, which some seed should then find.

#include <cstdio>
#include <map>
#include <string_view>

#include "core/base/text.hpp"
#include "tests/simulation/simulation.hpp"

int main(int argc, char** argv) try {
  using namespace drover;
  const auto first = parse_integer<uint64_t>(argc > 1 ? argv[1] : "");
  const auto count = parse_integer<uint64_t>(argc > 2 ? argv[2] : "1");
  using enum test::PlantedBug;
  const std::map<std::string_view, test::PlantedBug> bugs = {
      {"none", none},
      {"unsynced-commit", unsynced_commit},
      {"early-requeue", early_requeue},
      {"forgotten-allocation", forgotten_allocation}};
  const auto bug = bugs.find(argc > 3 ? argv[3] : "none");
  if (!first || !count || bug == bugs.end() || argc > 4) {
    std::fputs(
        "usage: drover-simulation FIRST_SEED [COUNT [BUG]]\n"
        "BUG is unsynced-commit, early-requeue or forgotten-allocation.\n",
        stderr);
    return 2;
  }
  test::Simulation::EventCounts counts;
  for (uint64_t seed = *first; seed < *first + *count; ++seed) {
    try {
      test::Simulation(seed, counts, argc == 2, bug->second).run();
    } catch (const std::exception& failure) {
      fmt::print("Seed {0} failed: {1}. Replay it with: drover-simulation {0}\n", seed,
                 failure.what());
      return 1;
    }
  }
  fmt::print("{} passed, with\n", counted(*count, "seed"));
  for (const auto& [what, times] : counts) {
    fmt::print("{:>10} {}\n", times, what);
  }
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
