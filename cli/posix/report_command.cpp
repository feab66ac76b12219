#include "cli/monitoring_commands.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/json/json_views.hpp"
#include "client/text/csv_text.hpp"
#include "client/text/table.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

void print_csv(const UsageTable& usage) {
  const auto seconds = [](std::optional<Duration> wait) {
    return wait ? fmt::format("{:.3f}", std::chrono::duration<double>(*wait).count()) : "";
  };
  const auto part = [](const Efficiency& one) {
    return one.value() ? fmt::format("{:.4f}", *one.value()) : "";
  };
  print(join(usage.headings(), ",") +
        ",jobs,failed,core_hours,gpu_hours,mean_wait,max_wait,cpu_efficiency,memory_efficiency,"
        "time_efficiency\n");
  for (const auto& [names, totals] : usage.rows()) {
    for (const auto& [heading, name] : names) {
      print(csv_text(name) + ",");
    }
    print(fmt::format("{},{},{:.6f},{:.6f},{},{},{},{},{}\n", totals.ended, totals.failed,
                      totals.core_hours, totals.gpu_hours, seconds(totals.mean_wait()),
                      seconds(totals.max_wait), part(totals.cpu), part(totals.memory),
                      part(totals.time)));
  }
}

void print_table(const UsageTable& usage) {
  const auto length = [](std::optional<Duration> wait) {
    return wait ? format_duration(*wait) : "-";
  };
  const auto percent = [](const Efficiency& one) {
    return one.value() ? fmt::format("{:.0f}%", 100 * *one.value()) : "-";
  };
  std::vector<std::string> headings = usage.headings();
  std::vector<Table::Column> columns;
  columns.reserve(headings.size());
  for (std::string& heading : headings) {
    columns.push_back({heading = uppercase(heading)});
  }
  for (const char* title : {"JOBS", "FAILED", "CORE-HOURS", "GPU-HOURS", "MEAN WAIT", "MAX WAIT",
                            "CPU", "MEMORY", "TIME"}) {
    columns.push_back({title, Table::Align::right});
  }
  Table table(columns);
  for (const auto& [names, totals] : usage.rows()) {
    std::vector<Table::Cell> cells;
    cells.reserve(columns.size());
    for (const auto& [heading, name] : names) {
      cells.push_back({name.empty() ? "-" : name});
    }
    cells.insert(cells.end(), {{std::to_string(totals.ended)},
                               {std::to_string(totals.failed)},
                               {fmt::format("{:.2f}", totals.core_hours)},
                               {fmt::format("{:.2f}", totals.gpu_hours)},
                               {length(totals.mean_wait())},
                               {length(totals.max_wait)},
                               {percent(totals.cpu)},
                               {percent(totals.memory)},
                               {percent(totals.time)}});
    table.add(cells);
  }
  if (table.empty()) {
    report("no job ran or ended then");
    return;
  }
  table.print();
  print("CPU, MEMORY and TIME are what ended jobs used of what they asked for.\n");
}

}  // namespace

Result<Exit> usage_report(const ReportArgs& args, Format format) {
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const UsageTable usage, fetch_usage(client, args.query));
  if (format == Format::json) {
    json::List list;
    for (const UsageRow& row : usage.rows()) {
      list.add(json::usage(row));
    }
    list.close();
  } else {
    args.is_csv ? print_csv(usage) : print_table(usage);
  }
  return Exit::success;
}

}  // namespace drover::frontend
