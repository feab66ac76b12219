#include "bench/scale/scale.hpp"

#include <nlohmann/json.hpp>

#include <ranges>

#include "bench/harness/cleanup.hpp"
#include "bench/harness/measurement.hpp"
#include "bench/scale/bulk.hpp"
#include "bench/scale/failover.hpp"
#include "bench/scenario_run/runner.hpp"
#include "bench/suite/workloads.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover::bench {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kTimes = 10;

/// Gathers each figure over the rounds, in the order in which they first come.
class Figures {
 public:
  /// `baseline` is the title of an earlier figure.
  std::string add(const std::string& title, double value, const std::string& baseline = "") {
    const auto known = std::ranges::find(rows_, title, &Row::title);
    (known == rows_.end() ? rows_.emplace_back(title, baseline) : *known).values.push_back(value);
    return title;
  }

  void print_table() const {
    constexpr auto kRight = frontend::Table::Align::right;
    frontend::Table table({{"WORK"}, {"MEDIAN", kRight}, {"RATIO", kRight}, {"TO"}});
    for (const Row& row : rows_) {
      table.add({{row.title},
                 {format_figure(row.median())},
                 {row.baseline.empty() ? "" : format_figure(ratio_of(row))},
                 {row.baseline}});
    }
    table.print();
  }

  void print_json() const {
    nlohmann::ordered_json list;
    for (const Row& row : rows_) {
      list.push_back({{"work", row.title}, {"median", row.median()}, {"rounds", row.values}});
      if (!row.baseline.empty()) {
        list.back().update({{"ratio", ratio_of(row)}, {"to", row.baseline}});
      }
    }
    frontend::print(list.dump(2) + "\n");
  }

 private:
  struct Row {
    std::string title;
    std::string baseline;
    std::vector<double> values;

    [[nodiscard]] double median() const { return percentile(values, 50); }
  };

  [[nodiscard]] double ratio_of(const Row& row) const {
    return row.median() / std::ranges::find(rows_, row.baseline, &Row::title)->median();
  }

  std::vector<Row> rows_;
};

class Round {
 public:
  Round(const os::Path& scratch_parent, const ScaleSizes& sizes, Figures& figures)
      : parent_(&scratch_parent), sizes_(&sizes), figures_(&figures) {}

  Result<> drain() {
    if (!drain_.empty()) {
      return {};
    }
    constexpr uint32_t kMostSpawns = 4000;
    const uint32_t spawns = std::min(sizes_->depth, kMostSpawns);
    DROVER_TRY(const ScratchFolder scratch, ScratchFolder::create(*parent_));
    DROVER_TRY(const Seconds spawning, spawn_floor(scratch, spawns));
    const std::string floor = figures_->add("Spawn floor (jobs/s)", spawns / spawning.count());
    DROVER_TRY(const ScenarioResults results, measure_scenario_or_fail(scenario(), *parent_));
    drain_ =
        figures_->add(fmt::format("Drain {}, {} agents (jobs/s)", sizes_->depth, sizes_->agents),
                      results.ended_per_second(), floor);
    queue_ = figures_->add(fmt::format("Queue {} (jobs/s)", sizes_->depth),
                           results.accepted_per_second());
    return {};
  }

  Result<> deep() {
    Scenario deep = scenario();
    deep.jobs *= kTimes;
    DROVER_CHECK(compare_drain(deep, fmt::format("{} queued", deep.jobs)));
    return {};
  }

  Result<> wide() {
    Scenario wide = scenario();
    const uint32_t agents = wide.simulation.value().nodes *= kTimes;
    DROVER_CHECK(compare_drain(wide, fmt::format("{} agents", agents)));
    return {};
  }

  Result<> watched() {
    Scenario watched = scenario();
    watched.listers = 10;
    watched.probes_status = true;
    DROVER_TRY(const ScenarioResults results, compare_drain(watched, "ten clients listing"));
    const auto p99 = [](const std::vector<Seconds>& times) {
      return percentile(times, 99).count() * 1000;
    };
    const std::string idle = figures_->add("Status, idle, p99 (ms)", p99(results.idle_statuses));
    figures_->add("Status in that drain, p99 (ms)", p99(results.busy_statuses), idle);
    figures_->add("A listing in that drain (s)", percentile(results.listings, 50).count());
    return {};
  }

  Result<> slow_disk() {
    Scenario slow = scenario();
    slow.simulation.value().sync_delay = 5ms;
    DROVER_TRY(const ScenarioResults results, compare_drain(slow, "5 ms on each sync"));
    figures_->add("Queue with 5 ms on each sync (jobs/s)", results.accepted_per_second(), queue_);
    return {};
  }

  Result<> bulk() { return compare_bulk(true); }
  Result<> depth() { return compare_bulk(false); }

  Result<> dependencies() {
    const uint32_t many = std::min<uint32_t>(sizes_->depth, limits::kDependencies);
    const uint32_t few = std::max(many / kTimes, 1U);
    DROVER_TRY(const auto small, work_with_dependencies(*parent_, few));
    DROVER_TRY(const auto large, work_with_dependencies(*parent_, many));
    compare(small, few, large, many);
    return {};
  }

  Result<> standby() {
    Scenario run = scenario();
    run.simulation.value().standbys = 0;
    DROVER_TRY(const ScenarioResults alone, measure_scenario_or_fail(run, *parent_));
    run.simulation->standbys = 1;
    run.simulation->standby_delay = 1ms;
    DROVER_TRY(const ScenarioResults paired, measure_scenario_or_fail(run, *parent_));
    figures_->add(
        "Drain with a standby (jobs/s)", paired.ended_per_second(),
        figures_->add("Drain with one server, over TCP (jobs/s)", alone.ended_per_second()));
    figures_->add(
        "Queue with a standby (jobs/s)", paired.accepted_per_second(),
        figures_->add("Queue with one server, over TCP (jobs/s)", alone.accepted_per_second()));
    DROVER_TRY(const std::vector<Seconds> times, submit_with_stopped_standby(*parent_));
    figures_->add("Slowest submission while the standby stops and returns (s)",
                  percentile(times, 100).count());
    figures_->add("Those that took over half a second",
                  static_cast<double>(
                      std::ranges::count_if(times, [](Seconds took) { return took > 500ms; })));
    return {};
  }

  Result<> failover() {
    const uint32_t jobs = sizes_->depth * kTimes;
    DROVER_TRY(const FailoverTimes times,
               time_failovers(*parent_, jobs, sizes_->agents, sizes_->deaths));
    const std::string title = fmt::format("From the leader's death to a start, {} queued", jobs);
    figures_->add(title + ", median (s)", percentile(times.after_death, 50).count());
    figures_->add(title + ", worst (s)", percentile(times.after_death, 100).count());
    figures_->add("A switch with that queue (s)", times.switching.count());
    return {};
  }

  Result<> overload() {
    DROVER_TRY(const uint64_t ended,
               overload_with_standby(*parent_, sizes_->agents,
                                     std::chrono::seconds(sizes_->overload_seconds),
                                     sizes_->depth * kTimes));
    figures_->add("Jobs ended under overload, with no change of leader",
                  static_cast<double>(ended));
    return {};
  }

 private:
  [[nodiscard]] Scenario scenario() const {
    constexpr uint32_t kLargestSubmission = 1000;
    return {.jobs = sizes_->depth,
            .users = kUsers,
            .jobs_per_submission = std::clamp(sizes_->depth / kUsers, 1U, kLargestSubmission),
            .mix = {hundred_shapes()},
            .simulation = Simulation{.nodes = sizes_->agents}};
  }

  Result<ScenarioResults> compare_drain(const Scenario& changed, const std::string& how) {
    DROVER_CHECK(drain());
    DROVER_TRY(ScenarioResults results, measure_scenario_or_fail(changed, *parent_));
    figures_->add(fmt::format("Drain with {} (jobs/s)", how), results.ended_per_second(), drain_);
    return results;
  }

  Result<> compare_bulk(bool changes) {
    const uint32_t few = sizes_->depth;
    const uint32_t many = few * kTimes;
    DROVER_TRY(const auto small, work_in_bulk(*parent_, few, changes));
    DROVER_TRY(const auto large, work_in_bulk(*parent_, many, changes));
    compare(small, few, large, many);
    DROVER_TRY(const Bytes array, memory_of_array(*parent_, many));
    const auto add_memory = [&](std::string_view what, Bytes memory, uint32_t jobs) {
      figures_->add(fmt::format("Memory for each of {} {} (bytes)", jobs, what),
                    static_cast<double>(memory.count) / jobs);
    };
    add_memory("jobs", small.front().server.resident, few);
    add_memory("jobs", large.front().server.resident, many);
    add_memory("members", array, many);
    return {};
  }

  void compare(const std::vector<StepCost>& small, uint32_t few, const std::vector<StepCost>& large,
               uint32_t many) {
    for (size_t step = 0; step < small.size(); ++step) {
      const auto add_pair = [&](std::string_view unit, const auto& measure) {
        const auto title = [&](uint32_t jobs) {
          return fmt::format("{} {} ({})", small[step].step, jobs, unit);
        };
        figures_->add(title(many), measure(large[step]),
                      figures_->add(title(few), measure(small[step])));
      };
      add_pair("s", [](const StepCost& cost) { return cost.took.count(); });
      add_pair("peak MiB", [](const StepCost& cost) {
        return static_cast<double>(cost.server.peak.count) / kMebibyte;
      });
    }
  }

  const os::Path* parent_;
  const ScaleSizes* sizes_;
  Figures* figures_;
  /// This and `queue_` are the titles of this round's baselines, once they are measured.
  std::string drain_;
  std::string queue_;
};

constexpr auto kParts = std::to_array<std::pair<std::string_view, Result<> (Round::*)()>>({
    {"drain", &Round::drain},
    {"deep", &Round::deep},
    {"wide", &Round::wide},
    {"watched", &Round::watched},
    {"slow-disk", &Round::slow_disk},
    {"bulk", &Round::bulk},
    {"depth", &Round::depth},
    {"dependencies", &Round::dependencies},
    {"standby", &Round::standby},
    {"failover", &Round::failover},
    {"overload", &Round::overload},
});

bool is_wanted(std::string_view part, const std::vector<std::string>& parts) {
  const auto is_named = [&](std::string_view name) {
    return parts.empty() ? !is_one_of(name, "standby failover overload")
                         : std::ranges::count(parts, name) > 0;
  };
  return is_named(part) && !(part == "depth" && is_named("bulk"));  // "bulk" includes "depth".
}

}  // namespace

std::vector<std::string> scale_parts() {
  const auto names = std::views::keys(kParts);
  return {names.begin(), names.end()};
}

Result<> measure_scale(const os::Path& scratch_parent, const ScaleSizes& sizes, bool as_json) {
  Figures figures;
  for (uint32_t number = 1; number <= sizes.rounds; ++number) {
    Round round(scratch_parent, sizes, figures);
    for (const auto& [name, measure] : kParts) {
      if (is_wanted(name, sizes.parts)) {
        frontend::report(fmt::format("round {} of {}: {}", number, sizes.rounds, name));
        DROVER_CHECK((round.*measure)());
      }
    }
  }
  if (as_json) {
    figures.print_json();
  } else {
    figures.print_table();
    frontend::print(
        fmt::format("\nMedians of {}, with jobs from {} users. Agents were simulated.\n",
                    counted(sizes.rounds, "round"), kUsers));
  }
  return {};
}

}  // namespace drover::bench
