#include "cli/sim/results.hpp"

#include <algorithm>

#include "client/json/json_object.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::cli {
namespace {

std::string format_wait(Seconds wait) {
  return format_duration(wait < std::chrono::minutes(1)
                             ? std::chrono::round<Duration>(wait)
                             : std::chrono::round<std::chrono::seconds>(wait));
}

json::Object& add_figures(json::Object& object, const Figures& figures) {
  return object.add("mean_wait", figures.mean_wait.count())
      .add("p99_wait", figures.p99_wait)
      .add("max_wait", figures.max_wait)
      .add("mean_bounded_slowdown", figures.mean_bounded_slowdown)
      .add("core_hours", figures.core_hours);
}

json::Json rows_of(const char* key, const std::vector<Figures>& groups) {
  json::Json rows = json::Json::array();
  for (const Figures& figures : groups) {
    json::Object row;
    rows.push_back(
        add_figures(row.add(key, figures.name).add("jobs", figures.jobs), figures).json());
  }
  return rows;
}

}  // namespace

std::string describe(const Workload& workload) {
  return fmt::format(
      "{} simulated on {}{}.{}", counted(workload.jobs.size(), "job"),
      counted(workload.cores(), "core"),
      workload.nodes.size() > 1 ? " in " + counted(workload.nodes.size(), "node") : "",
      workload.unusable == 0 ? "" : fmt::format(" Left out: {}.", workload.why_unusable));
}

Sheet summary_of(const std::vector<Outturn>& results) {
  Sheet sheet{.rows = std::vector<std::vector<std::string>>(results.size())};
  const auto add = [&](const char* title, const auto& cell) {
    sheet.titles.emplace_back(title);
    for (size_t i = 0; i < results.size(); ++i) {
      sheet.rows[i].push_back(cell(results[i].score, results[i]));
    }
  };
  const auto has_any = [&](uint64_t Score::* count) {
    return std::ranges::any_of(results, [&](const Outturn& one) { return one.score.*count > 0; });
  };
  const auto add_count = [&](const char* title, uint64_t Score::* count) {
    add(title, [&](const Score& score, const Outturn&) { return std::to_string(score.*count); });
  };
  add("POLICY", [](const Score&, const Outturn& one) { return one.name; });
  add("MEAN WAIT",
      [](const Score& score, const Outturn&) { return format_wait(score.all.mean_wait); });
  add("P99 WAIT",
      [](const Score& score, const Outturn&) { return format_wait(score.all.p99_wait); });
  add("MAX WAIT",
      [](const Score& score, const Outturn&) { return format_wait(score.all.max_wait); });
  add("SLOWDOWN", [](const Score& score, const Outturn&) {
    return fmt::format("{:.2f}", score.all.mean_bounded_slowdown);
  });
  add("UTILISATION", [](const Score& score, const Outturn&) {
    return fmt::format("{:.1f}%", 100 * score.utilisation);
  });
  if (has_any(&Score::under_estimated)) {
    add_count("TOO SHORT", &Score::under_estimated);
    add_count("KILLED", &Score::killed);
    add_count("SLIPPED", &Score::slipped);
  }
  for (const auto& [title, count] :
       {std::pair("PREEMPTED", &Score::preemptions), {"NEVER RAN", &Score::never_ended}}) {
    if (has_any(count)) {
      add_count(title, count);
    }
  }
  if (has_any(&Score::under_estimated) || has_any(&Score::preemptions)) {
    add("WASTED CORE-HOURS", [](const Score& score, const Outturn&) {
      return fmt::format("{:.0f}", score.wasted_core_hours);
    });
  }
  return sheet;
}

Sheet breakdown_of(const std::vector<Outturn>& results, Breakdown breakdown, size_t most) {
  Sheet sheet{{breakdown == &Score::by_user ? "USER" : "CORES", "JOBS"}};
  const std::vector<Figures>& first = results.front().score.*breakdown;
  for (size_t row = 0; row < std::min(most, first.size()); ++row) {
    sheet.rows.push_back(
        {first[row].name.empty() ? "-" : first[row].name, std::to_string(first[row].jobs)});
  }
  for (const Outturn& result : results) {
    sheet.titles.insert(sheet.titles.end(), {result.name + " WAIT", "SLOWDOWN"});
    for (size_t row = 0; row < sheet.rows.size(); ++row) {
      const Figures& figures = (result.score.*breakdown)[row];
      sheet.rows[row].insert(
          sheet.rows[row].end(),
          {format_wait(figures.mean_wait), fmt::format("{:.2f}", figures.mean_bounded_slowdown)});
    }
  }
  return sheet;
}

void print_sheet(const Sheet& sheet) {
  std::vector<Table::Column> columns;
  columns.reserve(sheet.titles.size());
  for (const std::string& title : sheet.titles) {
    columns.push_back({title, columns.empty() ? Table::Align::left : Table::Align::right});
  }
  Table table(std::move(columns));
  for (const std::vector<std::string>& row : sheet.rows) {
    std::vector<Table::Cell> cells;
    std::ranges::transform(row, std::back_inserter(cells),
                           [](const std::string& text) { return Table::Cell{text}; });
    table.add(cells);
  }
  table.print();
}

std::string to_json(const Workload& workload, const std::vector<Outturn>& results) {
  std::vector<std::string> objects;
  for (const auto& [name, policy, overrun, score] : results) {
    json::Object object;
    object.add("policy", policy)
        .add("overrun", overrun ? json::Json(kOverrunNames.at(value_of(*overrun))) : json::Json())
        .add("jobs", workload.jobs.size())
        .add("unusable_jobs", workload.unusable)
        .add("cores", workload.cores());
    add_figures(object, score.all)
        .add("utilisation", score.utilisation)
        .add("never_ran", score.never_ended)
        .add("underestimated", score.under_estimated)
        .add("killed", score.killed)
        .add("preemptions", score.preemptions)
        .add("slipped_promises", score.slipped)
        .add("wasted_core_hours", score.wasted_core_hours)
        .add("by_size", rows_of("cores", score.by_size))
        .add("by_user", rows_of("user", score.by_user));
    objects.push_back(object.text());
  }
  return objects.size() == 1 ? objects.front() : "[\n" + join(objects, ",\n") + "\n]";
}

}  // namespace drover::cli
