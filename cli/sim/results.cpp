#include "cli/sim/results.hpp"

#include <algorithm>

#include "client/json/json_object.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

std::string format_wait(Seconds wait) {
  return format_duration(wait < std::chrono::minutes(1)
                             ? std::chrono::round<Duration>(wait)
                             : std::chrono::round<std::chrono::seconds>(wait));
}

json::Object& add_figures(json::Object& object, const WaitFigures& figures) {
  return object.add("mean_wait", figures.mean_wait.count())
      .add("p99_wait", figures.p99_wait)
      .add("max_wait", figures.max_wait)
      .add("mean_bounded_slowdown", figures.mean_bounded_slowdown)
      .add("core_hours", figures.core_hours);
}

json::Json rows_of(const char* key, const std::vector<WaitFigures>& groups) {
  json::Json rows = json::Json::array();
  for (const WaitFigures& figures : groups) {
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

TextTable summary_of(const std::vector<ReplayResult>& results) {
  TextTable text_table{.rows = std::vector<std::vector<std::string>>(results.size())};
  const auto add = [&](const char* title, const auto& cell) {
    text_table.titles.emplace_back(title);
    for (size_t i = 0; i < results.size(); ++i) {
      text_table.rows[i].push_back(cell(results[i].metrics, results[i]));
    }
  };
  const auto has_any = [&](uint64_t ReplayMetrics::* count) {
    return std::ranges::any_of(results,
                               [&](const ReplayResult& one) { return one.metrics.*count > 0; });
  };
  const auto add_count = [&](const char* title, uint64_t ReplayMetrics::* count) {
    add(title, [&](const ReplayMetrics& metrics, const ReplayResult&) {
      return std::to_string(metrics.*count);
    });
  };
  add("POLICY", [](const ReplayMetrics&, const ReplayResult& one) { return one.name; });
  add("MEAN WAIT", [](const ReplayMetrics& metrics, const ReplayResult&) {
    return format_wait(metrics.all.mean_wait);
  });
  add("P99 WAIT", [](const ReplayMetrics& metrics, const ReplayResult&) {
    return format_wait(metrics.all.p99_wait);
  });
  add("MAX WAIT", [](const ReplayMetrics& metrics, const ReplayResult&) {
    return format_wait(metrics.all.max_wait);
  });
  add("SLOWDOWN", [](const ReplayMetrics& metrics, const ReplayResult&) {
    return fmt::format("{:.2f}", metrics.all.mean_bounded_slowdown);
  });
  add("UTILISATION", [](const ReplayMetrics& metrics, const ReplayResult&) {
    return fmt::format("{:.1f}%", 100 * metrics.utilisation);
  });
  if (has_any(&ReplayMetrics::under_estimated)) {
    add_count("TOO SHORT", &ReplayMetrics::under_estimated);
    add_count("KILLED", &ReplayMetrics::killed);
    add_count("SLIPPED", &ReplayMetrics::slipped);
  }
  for (const auto& [title, count] : {std::pair("PREEMPTED", &ReplayMetrics::preemptions),
                                     {"NEVER RAN", &ReplayMetrics::never_ended}}) {
    if (has_any(count)) {
      add_count(title, count);
    }
  }
  if (has_any(&ReplayMetrics::under_estimated) || has_any(&ReplayMetrics::preemptions)) {
    add("WASTED CORE-HOURS", [](const ReplayMetrics& metrics, const ReplayResult&) {
      return fmt::format("{:.0f}", metrics.wasted_core_hours);
    });
  }
  return text_table;
}

TextTable breakdown_of(const std::vector<ReplayResult>& results, Breakdown breakdown, size_t most) {
  TextTable text_table{{breakdown == &ReplayMetrics::by_user ? "USER" : "CORES", "JOBS"}};
  const std::vector<WaitFigures>& first = results.front().metrics.*breakdown;
  for (size_t row = 0; row < std::min(most, first.size()); ++row) {
    text_table.rows.push_back(
        {first[row].name.empty() ? "-" : first[row].name, std::to_string(first[row].jobs)});
  }
  for (const ReplayResult& result : results) {
    text_table.titles.insert(text_table.titles.end(), {result.name + " WAIT", "SLOWDOWN"});
    for (size_t row = 0; row < text_table.rows.size(); ++row) {
      const WaitFigures& figures = (result.metrics.*breakdown)[row];
      text_table.rows[row].insert(
          text_table.rows[row].end(),
          {format_wait(figures.mean_wait), fmt::format("{:.2f}", figures.mean_bounded_slowdown)});
    }
  }
  return text_table;
}

std::string to_json(const Workload& workload, const std::vector<ReplayResult>& results) {
  std::vector<std::string> objects;
  for (const auto& [name, policy, overrun, metrics] : results) {
    json::Object object;
    object.add("policy", policy)
        .add("overrun", overrun ? json::Json(kOverrunNames.at(value_of(*overrun))) : json::Json())
        .add("jobs", workload.jobs.size())
        .add("unusable_jobs", workload.unusable)
        .add("cores", workload.cores());
    add_figures(object, metrics.all)
        .add("utilisation", metrics.utilisation)
        .add("never_ran", metrics.never_ended)
        .add("underestimated", metrics.under_estimated)
        .add("killed", metrics.killed)
        .add("preemptions", metrics.preemptions)
        .add("slipped_promises", metrics.slipped)
        .add("wasted_core_hours", metrics.wasted_core_hours)
        .add("by_size", rows_of("cores", metrics.by_size))
        .add("by_user", rows_of("user", metrics.by_user));
    objects.push_back(object.text());
  }
  return objects.size() == 1 ? objects.front() : "[\n" + join(objects, ",\n") + "\n]";
}

}  // namespace drover::frontend
