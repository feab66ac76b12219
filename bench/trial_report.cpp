#include "bench/trial_report.hpp"

#include <nlohmann/json.hpp>

#include "client/reports/page.hpp"
#include "client/text/terminal.hpp"
#include "config/settings.hpp"
#include "core/base/text.hpp"

namespace drover::bench {
namespace {

using cli::Plot;
using Json = nlohmann::ordered_json;
using Moment = Findings::Moment;
using Rows = std::vector<std::vector<std::string>>;

constexpr double kMebibyte = 1 << 20;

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

std::string verdict(const Scenario& scenario, const Findings& findings) {
  if (findings.failure) {
    return fmt::format("The run failed when {} of its {} had ended: {}.",
                       findings.timeline.back().ended, counted(findings.jobs, "job"),
                       findings.failure->message);
  }
  if (!scenario.simulation) {
    return fmt::format("{} really ran, and each ended exactly once.",
                       counted(findings.jobs, "job"));
  }
  const size_t missed = scenario.simulation->mishaps.size() - findings.simulation.value().faults;
  return fmt::format(
      "{} went through the server to {}, and each ended exactly once. No job really ran.{}",
      counted(findings.jobs, "job"), counted(scenario.simulation->nodes, "simulated agent"),
      missed == 0 ? ""
                  : fmt::format(" The run was over before {} came due.", counted(missed, "fault")));
}

std::vector<Figure> figures_of(const Findings& findings) {
  std::vector<Figure> figures = {
      {"seconds", "Duration (s)", findings.all_ended.count()},
      {"accepted_per_second", "Accepted (jobs/s)", findings.accepted_per_second()},
      {"ended_per_second", "Ended (jobs/s)", findings.ended_per_second()},
      {"longest_stall_seconds", "Longest stall (s)", findings.longest_lull.count()},
      {"longest_stall_from_seconds", "That stall began at (s)",
       findings.longest_lull_from.count()}};
  if (const auto& seen = findings.simulation) {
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

std::vector<Latency> latencies_of(const Findings& findings) {
  std::vector<Latency> latencies = {
      {"accept", "Due until accepted", &findings.acceptances},
      {"start", "Due until started", &findings.starts},
      {"idle_status", "One job's status, idle", &findings.idle_statuses},
      {"status", "One job's status", &findings.busy_statuses},
      {"listing", "Listing all jobs", &findings.listings}};
  std::erase_if(latencies, [](const Latency& one) { return one.samples->empty(); });
  return latencies;
}

/// The first row has the titles.
std::array<Rows, 2> tables_of(const Findings& findings) {
  Rows figures = {{"FIGURE", "VALUE"}};
  for (const Figure& figure : figures_of(findings)) {
    figures.push_back({std::string(figure.title), shown(figure.value / figure.units_per_shown)});
  }
  Rows latencies = {{"LATENCY (ms)", "SAMPLES"}};
  for (const auto& [name, percent] : kPercentiles) {
    latencies.front().push_back(uppercase(name));
  }
  for (const auto& [key, title, samples] : latencies_of(findings)) {
    latencies.push_back({std::string(title), std::to_string(samples->size())});
    for (const auto& [name, percent] : kPercentiles) {
      latencies.back().push_back(shown(percentile(*samples, percent).count() * 1000));
    }
  }
  return {figures, latencies};
}

/// At even steps of time, and few enough that rates are not all noise.
std::vector<Moment> resampled(const std::vector<Moment>& timeline) {
  constexpr size_t kMostSteps = 100;
  const size_t steps = std::clamp<size_t>(timeline.size() - 1, 1, kMostSteps);
  std::vector<Moment> moments;
  for (size_t step = 0; step <= steps; ++step) {
    const Seconds at =
        timeline.back().at * (static_cast<double>(step) / static_cast<double>(steps));
    moments.push_back(
        *std::ranges::lower_bound(timeline.begin(), timeline.end() - 1, at, {}, &Moment::at));
  }
  return moments;
}

using Measure = std::function<double(const Moment& before, const Moment& now)>;

Measure rate_of(uint64_t Moment::* count) {
  return [count](const Moment& before, const Moment& now) {
    return now.at > before.at
               ? static_cast<double>(now.*count - before.*count) / (now.at - before.at).count()
               : 0;
  };
}

Measure size_of(Bytes Moment::* size) {
  return [size](const Moment& /*before*/, const Moment& now) {
    return static_cast<double>((now.*size).count) / kMebibyte;
  };
}

Plot over_time(std::string title, const std::vector<Moment>& moments,
               const std::vector<std::pair<std::string, Measure>>& measures) {
  Plot plot{std::move(title)};
  double most = 0;
  for (const auto& [name, measure] : measures) {
    std::vector<double>& values = plot.series.emplace_back(name).values;
    for (size_t i = 0; i < moments.size(); ++i) {
      values.push_back(measure(moments[i - std::min<size_t>(i, 1)], moments[i]));
    }
    most = std::max(most, std::ranges::max(values));
  }
  const double seconds = moments.back().at.count();
  for (Plot::Tick tick : cli::linear_ticks(seconds, "s")) {
    if (tick.value <= seconds) {
      tick.value *= static_cast<double>(moments.size() - 1) / seconds;
      plot.x_ticks.push_back(std::move(tick));
    }
  }
  plot.y_ticks = cli::linear_ticks(most);
  return plot;
}

Plot latency_plot(const Findings& findings) {
  Plot plot{.title = "Latency, by percentile", .is_logarithmic = true, .has_bars = true};
  double most = 0;
  for (const auto& [key, title, samples] : latencies_of(findings)) {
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

void print_findings(const Scenario& scenario, const Findings& findings) {
  for (const Rows& rows : tables_of(findings)) {
    std::vector<cli::Table::Column> columns;
    for (const std::string& title : rows.front()) {
      columns.push_back(
          {title, columns.empty() ? cli::Table::Align::left : cli::Table::Align::right});
    }
    cli::Table table(columns);
    for (const std::vector<std::string>& row : rows | std::views::drop(1)) {
      std::vector<cli::Table::Cell> cells;
      std::ranges::transform(row, std::back_inserter(cells),
                             [](const std::string& text) { return cli::Table::Cell{text}; });
      table.add(cells);
    }
    table.print();
    cli::print("\n");
  }
  cli::print(verdict(scenario, findings) + "\n");
}

std::string to_json(const Scenario& scenario, const Findings& findings) {
  Json document = {{"scenario", scenario.name},
                   {"agents", scenario.simulation ? "simulated" : "real"},
                   {"jobs", findings.jobs},
                   {"failure", findings.failure ? Json(findings.failure->message) : Json()}};
  for (const Figure& figure : figures_of(findings)) {
    document[std::string(figure.key)] =
        figure.is_count ? Json(std::llround(figure.value)) : Json(figure.value);
  }
  for (const auto& [key, title, samples] : latencies_of(findings)) {
    Json& latency = document[fmt::format("{}_seconds", key)] = {{"samples", samples->size()}};
    for (const auto& [name, percent] : kPercentiles) {
      latency[std::string(name)] = percentile(*samples, percent).count();
    }
  }
  for (const Moment& moment : resampled(findings.timeline)) {
    Json entry = {
        {"seconds", moment.at.count()}, {"accepted", moment.accepted}, {"ended", moment.ended}};
    if (findings.simulation) {
      entry["server_bytes"] = moment.server_memory.count;
      entry["store_bytes"] = moment.store.count;
    }
    document["timeline"].push_back(std::move(entry));
  }
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string to_html(const Scenario& scenario, const Findings& findings) {
  cli::Page page("Drover load test: " + scenario.name);
  page.paragraph(verdict(scenario, findings));
  const std::vector<Moment> moments = resampled(findings.timeline);
  const Measure live = [](const Moment& /*before*/, const Moment& now) {
    return static_cast<double>(now.accepted - std::min(now.ended, now.accepted));
  };
  std::vector<Plot> plots = {
      over_time("Jobs per second", moments,
                {{"Accepted", rate_of(&Moment::accepted)}, {"Ended", rate_of(&Moment::ended)}}),
      over_time("Live jobs", moments, {{"Accepted and not ended", live}}), latency_plot(findings)};
  if (findings.simulation) {
    plots.push_back(over_time(
        "The server (MiB)", moments,
        {{"Memory", size_of(&Moment::server_memory)}, {"Store", size_of(&Moment::store)}}));
  }
  page.plots(plots);
  for (const Rows& rows : tables_of(findings)) {
    page.heading(rows.front().size() == 2 ? "Figures" : "Latency");
    page.table(rows.front(), {rows.begin() + 1, rows.end()});
  }
  Rows settings;
  for (const Setting& setting : scenario.as_written) {
    settings.push_back({os::format_setting_key(setting.key), setting.value});
  }
  page.heading("Scenario");
  page.table({"KEY", "VALUE"}, settings);
  return page.html();
}

}  // namespace drover::bench
