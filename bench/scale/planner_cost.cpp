#include "bench/scale/planner_cost.hpp"

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "bench/harness/measurement.hpp"
#include "client/json/json_object.hpp"
#include "client/json/json_output.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "core/base/units.hpp"
#include "planner/replay/simulator.hpp"

namespace drover::bench {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kCoresPerNode = 64;
constexpr uint64_t kMebibytesPerCore = 4096;
constexpr uint32_t kShallowRatio = 100;
constexpr size_t kRounds = 5;

struct PlannerCase {
  Discipline discipline = Discipline::easy;
  /// Whether every job's request differs, instead of being one of 100 shapes.
  bool differs = false;
  uint32_t nodes = 0;
  uint32_t depth = 0;
};

/// A full cluster whose queue is refilled as jobs start. Fairshare is on, as it is by default.
class SteadyState {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run has the same jobs.
  SteadyState(const PlannerCase& planner_case, uint32_t users)
      : case_(planner_case),
        users_(users),
        planner_({.discipline = planner_case.discipline}, Epoch{1}),
        simulator_(planner_, {[this](const Decisions::Start& start) { return on_start(start); },
                              [](const Simulator::Ending& /*ending*/) {}, true}) {
    for (uint32_t node = 0; node < planner_case.nodes; ++node) {
      planner_.update({{fmt::format("n{}", node),
                        {kCoresPerNode, mebibytes(kCoresPerNode * kMebibytesPerCore)},
                        NodeState::up}},
                      now_);
    }
    while (queued_ < planner_case.depth) {
      while (queued_ < planner_case.depth) {
        submit();
      }
      simulator_.plan(now_);
    }
  }

  /// An event is one job's end or arrival, with the pass that follows.
  void run(uint32_t events) {
    for (uint32_t event = 0; event < events; ++event) {
      if (queued_ < case_.depth) {
        submit();
      } else {
        now_ = simulator_.next_event();
        simulator_.finish(now_);
      }
      simulator_.plan(now_);
    }
  }

 private:
  uint32_t below(uint32_t count) { return static_cast<uint32_t>(bits_() % count); }

  /// From one core to 16 whole nodes, and from 10 minutes to two days.
  Needs draw_needs() {
    constexpr std::array<std::pair<uint32_t, uint32_t>, 10> kSizes = {
        {{1, 1}, {1, 2}, {1, 4}, {1, 8}, {1, 16}, {1, 32}, {1, 64}, {2, 64}, {4, 64}, {16, 64}}};
    constexpr std::array<Duration, 10> kLimits = {10min, 30min, 1h, 2h, 4h, 8h, 12h, 24h, 36h, 48h};
    auto [nodes, cores] = kSizes.at(below(kSizes.size()));
    Duration limit = kLimits.at(below(kLimits.size()));
    uint64_t memory = cores * kMebibytesPerCore / 2;
    if (case_.differs) {
      nodes -= below((nodes + 1) / 2);
      cores -= below((cores + 1) / 2);
      limit -= Duration(below(static_cast<uint32_t>(limit.count() / 2)));
      memory = 1 + below(std::min(2 * cores, kCoresPerNode) * kMebibytesPerCore);
    }
    return {{{{nodes, {cores, mebibytes(memory)}, cores}}}, limit};
  }

  void submit() {
    ++queued_;
    now_ += 1ms;
    planner_.set_demand({JobNumber{++last_job_},
                         {.user = fmt::format("u{}", below(users_)), .queue = "batch"},
                         draw_needs(),
                         now_,
                         1},
                        now_);
  }

  Duration on_start(const Decisions::Start& start) {
    --queued_;
    return Duration(1 + below(static_cast<uint32_t>(start.allocation.time_limit.value().count())));
  }

  PlannerCase case_;
  uint32_t users_;
  Planner planner_;
  Simulator simulator_;
  std::mt19937_64 bits_;
  Time now_{std::chrono::years(57)};
  uint64_t last_job_ = 0;
  uint32_t queued_ = 0;
};

/// Returns the median of several rounds, after one round to warm up.
double microseconds_per_event(const PlannerCase& planner_case, const PlannerSizes& sizes) {
  frontend::report(fmt::format("{} with {} queued on {} nodes",
                               kDisciplineNames.at(value_of(planner_case.discipline)),
                               planner_case.depth, planner_case.nodes));
  // Under the conservative policy an event revisits every promise, so fewer events are timed.
  const uint32_t events =
      std::max(planner_case.discipline == Discipline::conservative ? sizes.events / kShallowRatio
                                                                   : sizes.events,
               1U);
  SteadyState state(planner_case, sizes.users);
  state.run(events);
  std::array<double, kRounds> rounds{};
  for (double& round : rounds) {
    const Stopwatch watch;
    state.run(events);
    round = std::chrono::duration<double, std::micro>(watch.elapsed()).count() / events;
  }
  std::ranges::sort(rounds);
  return rounds.at(kRounds / 2);
}

}  // namespace

void measure_planner(const PlannerSizes& sizes, bool as_json) {
  constexpr auto kRight = frontend::Table::Align::right;
  frontend::Table table({{"POLICY"},
                         {"REQUESTS"},
                         {"NODES", kRight},
                         {"QUEUED", kRight},
                         {"MICROSECONDS AN EVENT", kRight},
                         {"RATIO", kRight}});
  frontend::json::List list;
  const uint32_t shallow = std::max(sizes.depth / kShallowRatio, 1U);
  using enum Discipline;
  for (const auto& [discipline, differs] : {std::pair(easy, false),
                                            {easy, true},
                                            {adaptive, false},
                                            {adaptive, true},
                                            {conservative, false}}) {
    std::vector<PlannerCase> cases = {{discipline, differs, sizes.nodes, shallow},
                                      {discipline, differs, sizes.nodes, sizes.depth}};
    if (discipline != conservative) {
      cases.push_back({discipline, differs, sizes.many_nodes, sizes.depth});
    }
    std::optional<double> base;
    for (const PlannerCase& planner_case : cases) {
      const double cost = microseconds_per_event(planner_case, sizes);
      base = base.value_or(cost);
      const std::string policy(kDisciplineNames.at(value_of(discipline)));
      table.add({{policy},
                 {differs ? "all different" : "100 shapes"},
                 {std::to_string(planner_case.nodes)},
                 {std::to_string(planner_case.depth)},
                 {fmt::format("{:.1f}", cost)},
                 {fmt::format("{:.2f}", cost / *base)}});
      if (as_json) {
        list.add(frontend::json::Object()
                     .add("policy", policy)
                     .add("all_different", differs)
                     .add("nodes", planner_case.nodes)
                     .add("queued", planner_case.depth)
                     .add("microseconds_per_event", cost)
                     .add("ratio", cost / *base)
                     .text());
      }
    }
  }
  as_json ? list.close() : table.print();
}

}  // namespace drover::bench
