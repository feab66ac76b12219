#include "cli/sim/report.hpp"

#include <algorithm>

#include "client/reports/page.hpp"
#include "client/text/dates.hpp"
#include "core/base/text.hpp"

namespace drover::cli {
namespace {

using namespace std::chrono_literals;

constexpr size_t kUsersListed = 30;
constexpr size_t kMostBars = 10;

template <class Values>
Plot plot_of(std::string title, const std::vector<Outturn>& results, const Values& values_of) {
  Plot plot{std::move(title)};
  for (const Outturn& result : results) {
    plot.series.push_back({result.name, values_of(result.score)});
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

Plot waits(const std::vector<Outturn>& results) {
  Plot plot = plot_of("Wait, by percentile of jobs", results, [](const Score& score) {
    std::vector<double> seconds;
    std::ranges::transform(score.wait_percentiles, std::back_inserter(seconds),
                           [](Duration wait) { return Seconds(wait).count(); });
    return seconds;
  });
  plot.x_ticks = linear_ticks(100, "%");
  scale_as_durations(plot);
  return plot;
}

/// The trials end at different times, so each is cut or padded to the first's span.
Plot over_time(std::string title, const std::vector<Outturn>& results,
               std::vector<double> Score::* slices, double scale, std::string_view unit) {
  const auto [start, end] = results.front().score.span;
  Plot plot =
      plot_of(std::move(title), results, [&, span = Seconds(end - start)](const Score& score) {
        const std::vector<double>& own = score.*slices;
        std::vector<double> values(own.size());
        for (size_t i = 0; i < own.size(); ++i) {
          const auto slice = static_cast<size_t>((static_cast<double>(i) + 0.5) *
                                                 (span / (score.span.end - score.span.start)));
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
Plot bars(std::string title, const std::vector<Outturn>& results, Breakdown breakdown, size_t most,
          const Figure& figure) {
  const std::vector<Figures>& rows = results.front().score.*breakdown;
  const size_t count = std::min(rows.size(), most);
  Plot plot = plot_of(std::move(title), results, [&](const Score& score) {
    std::vector<double> values;
    std::transform((score.*breakdown).begin(),
                   (score.*breakdown).begin() + static_cast<ptrdiff_t>(count),
                   std::back_inserter(values), figure);
    return values;
  });
  plot.has_bars = true;
  for (size_t i = 0; i < count; ++i) {
    // A size is shown by its lower end.
    constexpr size_t kLongestLabel = 8;
    plot.x_ticks.push_back(
        {static_cast<double>(i), breakdown == &Score::by_size
                                     ? std::string(cut(rows[i].name, '-').first)
                                     : printable(rows[i].name).substr(0, kLongestLabel)});
  }
  return plot;
}

Plot wait_bars(std::string title, const std::vector<Outturn>& results, Breakdown breakdown,
               size_t most) {
  Plot plot = bars(std::move(title), results, breakdown, most,
                   [](const Figures& one) { return one.mean_wait.count(); });
  scale_as_durations(plot);
  return plot;
}

Plot slowdown_bars(std::string title, const std::vector<Outturn>& results, Breakdown breakdown,
                   size_t most) {
  Plot plot = bars(std::move(title), results, breakdown, most,
                   [](const Figures& one) { return one.mean_bounded_slowdown; });
  plot.is_logarithmic = true;
  while (plot.y_ticks.size() < 2 || plot.y_ticks.back().value < highest(plot)) {
    const double value = plot.y_ticks.empty() ? 1 : 10 * plot.y_ticks.back().value;
    plot.y_ticks.push_back({value, fmt::format("{:.0f}", value)});
  }
  return plot;
}

}  // namespace

std::string report_of(const std::string& source, const Workload& workload,
                      const std::vector<Outturn>& results) {
  Page page("Drover simulation of " + source);
  const auto add_sheet = [&](const Sheet& sheet) { page.table(sheet.titles, sheet.rows); };
  page.paragraph(describe(workload) +
                 " No job really ran. Slowdown is the mean of (wait + run) / run, where a run "
                 "counts as at least 10 seconds.");
  add_sheet(summary_of(results));
  page.plots({waits(results), over_time("Jobs waiting", results, &Score::jobs_waiting, 1, ""),
              over_time("Cores in use", results, &Score::busy_part, 100, "%")});
  page.heading("By job size");
  page.plots({wait_bars("Mean wait, by cores", results, &Score::by_size, SIZE_MAX),
              slowdown_bars("Slowdown, by cores", results, &Score::by_size, SIZE_MAX)});
  add_sheet(breakdown_of(results, &Score::by_size, SIZE_MAX));
  page.heading("By user");
  page.paragraph(fmt::format("Of {}, those with the most jobs.",
                             counted(results.front().score.by_user.size(), "user")));
  page.plots({wait_bars("Mean wait, by user", results, &Score::by_user, kMostBars),
              slowdown_bars("Slowdown, by user", results, &Score::by_user, kMostBars)});
  add_sheet(breakdown_of(results, &Score::by_user, kUsersListed));
  return page.html();
}

}  // namespace drover::cli
