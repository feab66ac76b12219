#include "bench/scenario_run/results_report.hpp"

#include <nlohmann/json.hpp>

#include "bench/harness/measurement.hpp"
#include "client/reports/html_page.hpp"
#include "client/reports/text_table.hpp"
#include "client/text/terminal.hpp"
#include "config/toml_reader.hpp"
#include "core/base/text.hpp"

namespace drover::bench {
namespace {

using frontend::Plot;
using Json = nlohmann::ordered_json;
using TimelinePoint = ScenarioResults::TimelinePoint;
using frontend::TextTable;

struct Figure {
  std::string_view key;
  std::string_view title;
  double value = 0;
  bool is_count = false;
  double units_per_shown = 1;
};

struct Latency {
  std::string_view key;
  std::string_view title;
  const std::vector<Seconds>* samples;
};

constexpr auto kPercentiles = std::to_array<std::pair<std::string_view, double>>(
    {{"p50", 50}, {"p90", 90}, {"p99", 99}, {"p99.9", 99.9}, {"max", 100}});

std::string verdict(const Scenario& scenario, const ScenarioResults& results) {
  if (results.failure) {
    return fmt::format("The run failed when {} of its {} had ended: {}.",
                       results.timeline.back().ended, counted(results.jobs, "job"),
                       results.failure->message);
  }
  if (!scenario.simulation) {
    return fmt::format("{} really ran, and each ended exactly once.", counted(results.jobs, "job"));
  }
  const size_t missed = scenario.simulation->faults.size() - results.simulation.value().faults;
  return fmt::format(
      "{} went through the server to {}, and each ended exactly once. No job really ran.{}",
      counted(results.jobs, "job"), counted(scenario.simulation->nodes, "simulated agent"),
      missed == 0 ? ""
                  : fmt::format(" The run was over before {} came due.", counted(missed, "fault")));
}

std::vector<Figure> figures_of(const ScenarioResults& results) {
  std::vector<Figure> figures = {
      {"seconds", "Duration (s)", results.all_ended.count()},
      {"accepted_per_second", "Accepted (jobs/s)", results.accepted_per_second()},
      {"ended_per_second", "Ended (jobs/s)", results.ended_per_second()},
      {"longest_stall_seconds", "Longest stall (s)", results.longest_stall.count()},
      {"longest_stall_from_seconds", "That stall began at (s)",
       results.longest_stall_from.count()}};
  if (const auto& seen = results.simulation) {
    figures.insert(figures.end(),
                   {{"server_peak_bytes", "Server's peak memory (MiB)",
                     static_cast<double>(seen->peak_memory.count), true, kMebibyte},
                    {"slowest_heartbeat_seconds", "Slowest answer to a heartbeat (s)",
                     seen->slowest_renewal.count()},
                    {"times_told_to_wait", "Calls told to wait",
                     static_cast<double>(seen->times_told_to_wait), true},
                    {"faults", "Faults that struck", static_cast<double>(seen->faults), true},
                    {"reruns", "Attempts repeated after a node's death",
                     static_cast<double>(seen->reruns), true}});
  }
  return figures;
}

std::vector<Latency> latencies_of(const ScenarioResults& results) {
  std::vector<Latency> latencies = {
      {"accept", "Due until accepted", &results.acceptances},
      {"start", "Due until started", &results.starts},
      {"idle_status", "One job's status, idle", &results.idle_statuses},
      {"status", "One job's status", &results.busy_statuses},
      {"listing", "Listing all jobs", &results.listings}};
  std::erase_if(latencies, [](const Latency& one) { return one.samples->empty(); });
  return latencies;
}

std::array<TextTable, 2> tables_of(const ScenarioResults& results) {
  TextTable figures{{"FIGURE", "VALUE"}};
  for (const Figure& figure : figures_of(results)) {
    figures.rows.push_back(
        {std::string(figure.title), format_figure(figure.value / figure.units_per_shown)});
  }
  TextTable latencies{{"LATENCY (ms)", "SAMPLES"}};
  for (const auto& [name, percent] : kPercentiles) {
    latencies.titles.push_back(uppercase(name));
  }
  for (const auto& [key, title, samples] : latencies_of(results)) {
    latencies.rows.push_back({std::string(title), std::to_string(samples->size())});
    for (const auto& [name, percent] : kPercentiles) {
      latencies.rows.back().push_back(format_figure(percentile(*samples, percent).count() * 1000));
    }
  }
  return {figures, latencies};
}

/// Picks points at even steps of time. They are few enough that the rates between them are not
/// noise.
std::vector<TimelinePoint> resampled(const std::vector<TimelinePoint>& timeline) {
  constexpr size_t kMostSteps = 100;
  const size_t steps = std::clamp<size_t>(timeline.size() - 1, 1, kMostSteps);
  std::vector<TimelinePoint> points;
  for (size_t step = 0; step <= steps; ++step) {
    const Seconds at =
        timeline.back().at * (static_cast<double>(step) / static_cast<double>(steps));
    points.push_back(*std::ranges::lower_bound(timeline.begin(), timeline.end() - 1, at, {},
                                               &TimelinePoint::at));
  }
  return points;
}

using Measure = std::function<double(const TimelinePoint& before, const TimelinePoint& now)>;

Measure rate_of(uint64_t TimelinePoint::* count) {
  return [count](const TimelinePoint& before, const TimelinePoint& now) {
    return now.at > before.at
               ? static_cast<double>(now.*count - before.*count) / (now.at - before.at).count()
               : 0;
  };
}

Measure size_of(Bytes TimelinePoint::* size) {
  return [size](const TimelinePoint& /*before*/, const TimelinePoint& now) {
    return static_cast<double>((now.*size).count) / kMebibyte;
  };
}

Plot over_time(std::string title, const std::vector<TimelinePoint>& points,
               const std::vector<std::pair<std::string, Measure>>& measures) {
  Plot plot{std::move(title)};
  double most = 0;
  for (const auto& [name, measure] : measures) {
    std::vector<double>& values = plot.series.emplace_back(name).values;
    for (size_t i = 0; i < points.size(); ++i) {
      values.push_back(measure(points[i - std::min<size_t>(i, 1)], points[i]));
    }
    most = std::max(most, std::ranges::max(values));
  }
  const double seconds = points.back().at.count();
  for (Plot::Tick tick : frontend::linear_ticks(seconds, "s")) {
    if (tick.value <= seconds) {
      tick.value *= static_cast<double>(points.size() - 1) / seconds;
      plot.x_ticks.push_back(std::move(tick));
    }
  }
  plot.y_ticks = frontend::linear_ticks(most);
  return plot;
}

Plot latency_plot(const ScenarioResults& results) {
  Plot plot{.title = "Latency, by percentile", .is_logarithmic = true, .has_bars = true};
  double most = 0;
  for (const auto& [key, title, samples] : latencies_of(results)) {
    std::vector<double>& values = plot.series.emplace_back(std::string(title)).values;
    for (const auto& [name, percent] : kPercentiles) {
      values.push_back(percentile(*samples, percent).count());
    }
    most = std::max(most, values.back());
  }
  for (const auto& [name, percent] : kPercentiles) {
    plot.x_ticks.push_back({static_cast<double>(plot.x_ticks.size()), std::string(name)});
  }
  while (plot.y_ticks.size() < 2 || plot.y_ticks.back().value < most) {
    const double value = plot.y_ticks.empty() ? 1e-4 : plot.y_ticks.back().value * 10;
    plot.y_ticks.push_back(
        {value, value < 0.5 ? fmt::format("{:g}ms", value * 1000) : fmt::format("{:g}s", value)});
  }
  return plot;
}

}  // namespace

void print_results(const Scenario& scenario, const ScenarioResults& results) {
  for (const TextTable& table : tables_of(results)) {
    frontend::print_text_table(table);
    frontend::print("\n");
  }
  frontend::print(verdict(scenario, results) + "\n");
}

std::string to_json(const Scenario& scenario, const ScenarioResults& results) {
  Json document = {{"scenario", scenario.name},
                   {"agents", scenario.simulation ? "simulated" : "real"},
                   {"jobs", results.jobs},
                   {"failure", results.failure ? Json(results.failure->message) : Json()}};
  for (const Figure& figure : figures_of(results)) {
    document[std::string(figure.key)] =
        figure.is_count ? Json(std::llround(figure.value)) : Json(figure.value);
  }
  for (const auto& [key, title, samples] : latencies_of(results)) {
    Json& latency = document[fmt::format("{}_seconds", key)] = {{"samples", samples->size()}};
    for (const auto& [name, percent] : kPercentiles) {
      latency[std::string(name)] = percentile(*samples, percent).count();
    }
  }
  for (const TimelinePoint& point : resampled(results.timeline)) {
    Json entry = {
        {"seconds", point.at.count()}, {"accepted", point.accepted}, {"ended", point.ended}};
    if (results.simulation) {
      entry["server_bytes"] = point.server_memory.count;
      entry["store_bytes"] = point.store.count;
    }
    document["timeline"].push_back(std::move(entry));
  }
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string to_html(const Scenario& scenario, const ScenarioResults& results) {
  frontend::HtmlPage page("Drover load test: " + scenario.name);
  page.paragraph(verdict(scenario, results));
  const std::vector<TimelinePoint> points = resampled(results.timeline);
  const Measure live = [](const TimelinePoint& /*before*/, const TimelinePoint& now) {
    return static_cast<double>(now.accepted - std::min(now.ended, now.accepted));
  };
  std::vector<Plot> plots = {over_time("Jobs per second", points,
                                       {{"Accepted", rate_of(&TimelinePoint::accepted)},
                                        {"Ended", rate_of(&TimelinePoint::ended)}}),
                             over_time("Live jobs", points, {{"Accepted and not ended", live}}),
                             latency_plot(results)};
  if (results.simulation) {
    plots.push_back(over_time("The server (MiB)", points,
                              {{"Memory", size_of(&TimelinePoint::server_memory)},
                               {"Store", size_of(&TimelinePoint::store)}}));
  }
  page.plots(plots);
  for (const TextTable& table : tables_of(results)) {
    page.heading(table.titles.size() == 2 ? "Figures" : "Latency");
    page.table(table.titles, table.rows);
  }
  std::vector<std::vector<std::string>> settings;
  settings.reserve(scenario.as_written.size());
  for (const Setting& setting : scenario.as_written) {
    settings.push_back({format_setting_key(setting.key), setting.value});
  }
  page.heading("Scenario");
  page.table({"KEY", "VALUE"}, settings);
  return page.html();
}

}  // namespace drover::bench
