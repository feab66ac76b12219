#include "bench/suite/report.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <iterator>

#include "bench/harness/measurement.hpp"
#include "bench/suite/workloads.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::bench {
namespace {

using Json = nlohmann::ordered_json;

struct Row {
  Figure figure;
  std::string_view key;
  std::string_view title;
  double shown_per_unit;
  bool more_is_better;
};

constexpr auto kRows = std::to_array<Row>({
    {Figure::run_rate, "array_jobs_per_second", "Really run, as an array (jobs/s)", 1, true},
    {Figure::separate_run_rate, "separate_jobs_per_second", "Really run, separate (jobs/s)", 1,
     true},
    {Figure::cgroup_run_rate, "cgroup_jobs_per_second", "Really run, in cgroups (jobs/s)", 1, true},
    {Figure::core_run_rate, "slot_per_core_jobs_per_second",
     "Really run, one slot for each core (jobs/s)", 1, true},
    {Figure::slow_sync_run_rate, "slow_sync_jobs_per_second",
     "The same, with 5 ms on each sync (jobs/s)", 1, true},
    {Figure::latency_p50, "latency_p50_seconds", "Submit to first instruction, p50 (ms)", 1000,
     false},
    {Figure::latency_p90, "latency_p90_seconds", "Submit to first instruction, p90 (ms)", 1000,
     false},
    {Figure::latency_p99, "latency_p99_seconds", "Submit to first instruction, p99 (ms)", 1000,
     false},
    {Figure::command_rate, "commands_per_second", "One submit command per job (jobs/s)", 1, true},
    {Figure::queue_rate, "queued_jobs_per_second", "Queue separate jobs (jobs/s)", 1, true},
    {Figure::memory_per_job, "server_bytes_per_job", "Server memory per job (bytes)", 1, false},
    {Figure::list_time, "list_seconds", "List them all (s)", 1, false},
    {Figure::restart_answer_time, "restart_answer_seconds", "kill -9 until it answers (s)", 1,
     false},
    {Figure::restart_time, "restart_seconds", "kill -9 until a queued job runs (s)", 1, false},
    {Figure::idle_share, "idle_core_share", "Idle CPU (% of a core)", 100, false},
});

std::optional<double> figure_of(const SchedulerFigures& scheduler, Figure figure) {
  const auto found = scheduler.figures.find(figure);
  return found == scheduler.figures.end() ? std::nullopt : std::optional(found->second);
}

/// How many times better Drover is than the best of `others`.
std::optional<double> advantage(const Report& report, const Row& row,
                                const std::vector<SchedulerFigures>& others) {
  const auto own = figure_of(report.drover, row.figure);
  std::optional<double> least;
  for (const SchedulerFigures& other : others) {
    // The peers run an array, which is their quickest way.
    const bool is_run =
        row.figure == Figure::separate_run_rate || row.figure == Figure::cgroup_run_rate;
    if (const auto theirs = figure_of(other, is_run ? Figure::run_rate : row.figure);
        own && theirs) {
      const double ratio = row.more_is_better ? *own / *theirs : *theirs / *own;
      least = std::min(least.value_or(ratio), ratio);
    }
  }
  return least;
}

std::string cell_of(std::optional<double> value) { return value ? format_figure(*value) : "-"; }

std::vector<SchedulerFigures> floor_of(const Report& report) {
  return report.floor ? std::vector{*report.floor} : std::vector<SchedulerFigures>{};
}

std::vector<SchedulerFigures> durable_peers(const Report& report) {
  std::vector<SchedulerFigures> durable;
  std::ranges::copy_if(report.peers, std::back_inserter(durable), &SchedulerFigures::is_durable);
  return durable;
}

std::vector<SchedulerFigures> everyone(const Report& report) {
  std::vector<SchedulerFigures> all = {report.drover};
  std::ranges::copy(floor_of(report), std::back_inserter(all));
  std::ranges::copy(report.peers, std::back_inserter(all));
  return all;
}

}  // namespace

void SchedulerFigures::set_latencies(const std::vector<Seconds>& samples) {
  figures[Figure::latency_p50] = percentile(samples, 50).count();
  figures[Figure::latency_p90] = percentile(samples, 90).count();
  figures[Figure::latency_p99] = percentile(samples, 99).count();
}

Report median_of(const std::vector<Report>& rounds) {
  const auto settle = [&](SchedulerFigures& median, const auto& in_round) {
    for (auto& entry : median.figures) {
      std::vector<double> values;
      std::ranges::transform(rounds, std::back_inserter(values), [&](const Report& round) {
        return in_round(round).figures.at(entry.first);
      });
      entry.second = percentile(values, 50);
    }
  };
  Report report = rounds.front();
  settle(report.drover, [](const Report& round) { return round.drover; });
  settle(report.floor.value(), [](const Report& round) { return round.floor.value(); });
  for (size_t peer = 0; peer < report.peers.size(); ++peer) {
    settle(report.peers[peer], [&](const Report& round) { return round.peers[peer]; });
  }
  return report;
}

Result<SchedulerFigures> read_peer(const std::string& json, const Sizes& sizes) try {
  const Json measured = Json::parse(json);
  const auto number = [&](const char* key) { return measured.at(key).get<double>(); };
  SchedulerFigures peer{measured.at("name"),
                        {{Figure::run_rate, sizes.jobs / number("run_seconds")}},
                        measured.value("is_durable", true)};
  if (!peer.is_durable) {
    // It never syncs, so a slow sync costs it nothing.
    peer.figures[Figure::core_run_rate] = peer.figures[Figure::slow_sync_run_rate] =
        sizes.jobs / number("slot_per_core_run_seconds");
    return peer;
  }
  peer.figures.insert({{Figure::command_rate, kCommands / number("commands_seconds")},
                       {Figure::queue_rate, sizes.depth / number("queue_seconds")},
                       {Figure::memory_per_job, number("resident_bytes") / sizes.depth},
                       {Figure::list_time, number("list_seconds")},
                       {Figure::restart_answer_time, number("restart_answer_seconds")},
                       {Figure::restart_time, number("restart_seconds")},
                       {Figure::idle_share, number("idle_core_share")}});
  std::vector<Seconds> latencies;
  for (const Json& sample : measured.at("latency_seconds")) {
    latencies.emplace_back(sample.get<double>());
  }
  peer.set_latencies(latencies);
  return peer;
} catch (const Json::exception& error) {
  return fail(Fault::malformed, "cannot read a peer's figures: {}", error.what());
}

void print_tables(const Report& report) {
  using frontend::Table;
  const std::vector<SchedulerFigures> all = everyone(report);
  std::vector<Table::Column> columns = {{"WORK"}};
  std::deque<std::string> titles;
  for (const SchedulerFigures& scheduler : all) {
    titles.push_back(scheduler.name + (scheduler.is_durable ? "" : " (not durable)"));
    columns.push_back({titles.back(), Table::Align::right});
  }
  const std::vector<SchedulerFigures> durable = durable_peers(report);
  if (!durable.empty()) {
    columns.push_back({"TIMES THE BEST DURABLE PEER", Table::Align::right});
  }
  Table table(columns);
  for (const Row& row : kRows) {
    std::vector<Table::Cell> cells = {{std::string(row.title)}};
    for (const SchedulerFigures& scheduler : all) {
      const auto value = figure_of(scheduler, row.figure);
      cells.push_back({cell_of(value ? *value * row.shown_per_unit : value)});
    }
    cells.push_back({cell_of(advantage(report, row, durable))});
    if (figure_of(report.drover, row.figure)) {
      table.add(cells);
    }
  }
  table.print();

  const Sizes& sizes = report.sizes;
  frontend::print(fmt::format(
      "\n{} jobs run, {} latency samples, {} jobs queued{}.\n", sizes.jobs, sizes.samples,
      sizes.depth,
      report.jobs_were_held ? " on hold" : "; medians of " + counted(sizes.rounds, "round")));
  if (const auto share = advantage(report, kRows.front(), floor_of(report))) {
    frontend::print(
        fmt::format("Drover runs an array at {:.0f}% of the spawn floor.\n", *share * 100));
  }
  for (const SchedulerFigures& peer : report.peers) {
    if (!peer.is_durable) {
      frontend::print(
          fmt::format("It runs one at {} times the rate of {}, which loses its jobs in a crash.\n",
                      cell_of(advantage(report, kRows.front(), {peer})), peer.name));
    }
  }
}

std::string to_json(const Report& report) {
  const Sizes& sizes = report.sizes;
  Json document = {{"jobs", sizes.jobs},
                   {"depth", sizes.depth},
                   {"samples", sizes.samples},
                   {"rounds", sizes.rounds},
                   {"jobs_were_held", report.jobs_were_held}};
  for (const Row& row : kRows) {
    const std::string key(row.key);
    for (const SchedulerFigures& scheduler : everyone(report)) {
      if (const auto value = figure_of(scheduler, row.figure)) {
        document["figures"][scheduler.name][key] = *value;
      }
    }
    if (const auto ratio = advantage(report, row, durable_peers(report))) {
      document["times_the_best_peer"][key] = *ratio;
    }
    for (const SchedulerFigures& peer : report.peers) {
      if (const auto ratio = advantage(report, row, {peer}); ratio && !peer.is_durable) {
        document["times_a_peer_that_is_not_durable"][peer.name][key] = *ratio;
      }
    }
    if (const auto ratio = advantage(report, row, floor_of(report))) {
      document["share_of_the_floor"][key] = *ratio;
    }
  }
  return document.dump(2) + "\n";
}

}  // namespace drover::bench
