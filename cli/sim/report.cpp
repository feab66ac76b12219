#include "cli/sim/report.hpp"

#include <algorithm>
#include <iterator>

#include "client/reports/html_page.hpp"
#include "client/text/dates.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

using namespace std::chrono_literals;

constexpr size_t kUsersInReport = 30;
constexpr size_t kMostBars = 10;

template <class Values>
Plot plot_of(std::string title, const std::vector<ReplayResult>& results, const Values& values_of) {
  Plot plot{std::move(title)};
  for (const ReplayResult& result : results) {
    plot.series.push_back({result.name, values_of(result.metrics)});
  }
  return plot;
}

double highest(const Plot& plot) {
  double most = 0;
  for (const Plot::Series& series : plot.series) {
    most = std::max(most, std::ranges::max(series.values));
  }
  return most;
}

void scale_as_durations(Plot& plot) {
  constexpr std::array<Duration, 9> kSteps = {1s, 10s, 1min, 10min, 1h, 6h, 24h, 168h, 1440h};
  plot.is_logarithmic = true;
  while (plot.y_ticks.size() < 2 || plot.y_ticks.back().value < highest(plot)) {
    const size_t next = plot.y_ticks.size();
    const Duration step = next < kSteps.size()
                              ? kSteps.at(next)
                              : kSteps.back() * (1U << (2 * (next + 1 - kSteps.size())));
    plot.y_ticks.push_back({Seconds(step).count(), format_duration(step)});
  }
}

Plot waits(const std::vector<ReplayResult>& results) {
  Plot plot = plot_of("Wait, by percentile of jobs", results, [](const ReplayMetrics& metrics) {
    std::vector<double> seconds;
    std::ranges::transform(metrics.wait_percentiles, std::back_inserter(seconds),
                           [](Duration wait) { return Seconds(wait).count(); });
    return seconds;
  });
  plot.x_ticks = linear_ticks(100, "%");
  scale_as_durations(plot);
  return plot;
}

/// The replays end at different times, so each is cut or padded to the time span of the first.
Plot over_time(std::string title, const std::vector<ReplayResult>& results,
               std::vector<double> ReplayMetrics::* slices, double scale, std::string_view unit) {
  const auto [start, end] = results.front().metrics.span;
  Plot plot = plot_of(
      std::move(title), results, [&, span = Seconds(end - start)](const ReplayMetrics& metrics) {
        const std::vector<double>& own = metrics.*slices;
        std::vector<double> values(own.size());
        for (size_t i = 0; i < own.size(); ++i) {
          const auto slice = static_cast<size_t>((static_cast<double>(i) + 0.5) *
                                                 (span / (metrics.span.end - metrics.span.start)));
          values[i] = slice < own.size() ? scale * own[slice] : 0;
        }
        return values;
      });
  constexpr int kSteps = 4;
  const auto last = static_cast<double>(plot.series.front().values.size() - 1);
  for (int step = 0; step <= kSteps; ++step) {
    plot.x_ticks.push_back(
        {last * step / kSteps, format_local(start + ((end - start) * step / kSteps),
                                            end - start > 96h ? "%F" : "%a %R")});
  }
  plot.y_ticks = linear_ticks(unit.empty() ? highest(plot) : scale, unit);
  return plot;
}

template <class Figure>
Plot bars(std::string title, const std::vector<ReplayResult>& results, Breakdown breakdown,
          size_t most, const Figure& figure) {
  const std::vector<WaitFigures>& rows = results.front().metrics.*breakdown;
  const size_t count = std::min(rows.size(), most);
  Plot plot = plot_of(std::move(title), results, [&](const ReplayMetrics& metrics) {
    std::vector<double> values;
    std::transform((metrics.*breakdown).begin(),
                   (metrics.*breakdown).begin() + static_cast<ptrdiff_t>(count),
                   std::back_inserter(values), figure);
    return values;
  });
  plot.has_bars = true;
  for (size_t i = 0; i < count; ++i) {
    // A range of sizes is labelled with its lower end.
    constexpr size_t kLongestLabel = 8;
    plot.x_ticks.push_back(
        {static_cast<double>(i), breakdown == &ReplayMetrics::by_size
                                     ? std::string(cut(rows[i].name, '-').first)
                                     : printable(rows[i].name).substr(0, kLongestLabel)});
  }
  return plot;
}

Plot wait_bars(std::string title, const std::vector<ReplayResult>& results, Breakdown breakdown,
               size_t most) {
  Plot plot = bars(std::move(title), results, breakdown, most,
                   [](const WaitFigures& one) { return one.mean_wait.count(); });
  scale_as_durations(plot);
  return plot;
}

Plot slowdown_bars(std::string title, const std::vector<ReplayResult>& results, Breakdown breakdown,
                   size_t most) {
  Plot plot = bars(std::move(title), results, breakdown, most,
                   [](const WaitFigures& one) { return one.mean_bounded_slowdown; });
  plot.is_logarithmic = true;
  while (plot.y_ticks.size() < 2 || plot.y_ticks.back().value < highest(plot)) {
    const double value = plot.y_ticks.empty() ? 1 : 10 * plot.y_ticks.back().value;
    plot.y_ticks.push_back({value, fmt::format("{:.0f}", value)});
  }
  return plot;
}

}  // namespace

std::string report_of(const std::string& source, const Workload& workload,
                      const std::vector<ReplayResult>& results) {
  HtmlPage page("Drover simulation of " + source);
  const auto add_table = [&](const TextTable& text_table) {
    page.table(text_table.titles, text_table.rows);
  };
  page.paragraph(describe(workload) +
                 " No job really ran. Slowdown is the mean of (wait + run) / run, where a run "
                 "counts as at least 10 seconds.");
  add_table(summary_of(results));
  page.plots({waits(results),
              over_time("Jobs waiting", results, &ReplayMetrics::jobs_waiting, 1, ""),
              over_time("Cores in use", results, &ReplayMetrics::busy_part, 100, "%")});
  page.heading("By job size");
  page.plots({wait_bars("Mean wait, by cores", results, &ReplayMetrics::by_size, SIZE_MAX),
              slowdown_bars("Slowdown, by cores", results, &ReplayMetrics::by_size, SIZE_MAX)});
  add_table(breakdown_of(results, &ReplayMetrics::by_size, SIZE_MAX));
  page.heading("By user");
  page.paragraph(fmt::format("Of {}, those with the most jobs.",
                             counted(results.front().metrics.by_user.size(), "user")));
  page.plots({wait_bars("Mean wait, by user", results, &ReplayMetrics::by_user, kMostBars),
              slowdown_bars("Slowdown, by user", results, &ReplayMetrics::by_user, kMostBars)});
  add_table(breakdown_of(results, &ReplayMetrics::by_user, kUsersInReport));
  return page.html();
}

}  // namespace drover::frontend
