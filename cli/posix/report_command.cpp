#include "cli/oversight_commands.hpp"
#include "client/connection/queries.hpp"
#include "client/json/json_output.hpp"
#include "client/json/json_views.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"

namespace drover::cli {
namespace {

/// A spreadsheet would take some first characters for the start of a formula.
std::string csv_text(const std::string& text) {
  const std::string safe = (text.find_first_of("=+-@") == 0 ? "'" : "") + printable(text);
  return safe.find_first_of("\",; ") == std::string::npos
             ? safe
             : '"' + replace_all(safe, "\"", "\"\"") + '"';
}

void print_csv(const UsageSheet& sheet) {
  const auto seconds = [](std::optional<Duration> wait) {
    return wait ? fmt::format("{:.3f}", std::chrono::duration<double>(*wait).count()) : "";
  };
  const auto part = [](const Efficiency& one) {
    return one.value() ? fmt::format("{:.4f}", *one.value()) : "";
  };
  print(join(sheet.headings(), ",") +
        ",jobs,failed,core_hours,gpu_hours,mean_wait,max_wait,cpu_efficiency,memory_efficiency,"
        "time_efficiency\n");
  for (const auto& [names, tally] : sheet.rows()) {
    for (const auto& [heading, name] : names) {
      print(csv_text(name) + ",");
    }
    print(fmt::format("{},{},{:.6f},{:.6f},{},{},{},{},{}\n", tally.ended, tally.failed,
                      tally.core_hours, tally.gpu_hours, seconds(tally.mean_wait()),
                      seconds(tally.max_wait), part(tally.cpu), part(tally.memory),
                      part(tally.time)));
  }
}

void print_table(const UsageSheet& sheet) {
  const auto length = [](std::optional<Duration> wait) {
    return wait ? format_duration(*wait) : "-";
  };
  const auto percent = [](const Efficiency& one) {
    return one.value() ? fmt::format("{:.0f}%", 100 * *one.value()) : "-";
  };
  std::vector<std::string> headings = sheet.headings();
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
  for (const auto& [names, tally] : sheet.rows()) {
    std::vector<Table::Cell> cells;
    cells.reserve(columns.size());
    for (const auto& [heading, name] : names) {
      cells.push_back({name.empty() ? "-" : name});
    }
    cells.insert(cells.end(), {{std::to_string(tally.ended)},
                               {std::to_string(tally.failed)},
                               {fmt::format("{:.2f}", tally.core_hours)},
                               {fmt::format("{:.2f}", tally.gpu_hours)},
                               {length(tally.mean_wait())},
                               {length(tally.max_wait)},
                               {percent(tally.cpu)},
                               {percent(tally.memory)},
                               {percent(tally.time)}});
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
  DROVER_TRY(const UsageSheet sheet, gather_usage(client, args.query));
  if (format == Format::json) {
    json::List list;
    for (const UsageRow& row : sheet.rows()) {
      list.add(json::usage(row));
    }
    list.close();
  } else {
    args.is_csv ? print_csv(sheet) : print_table(sheet);
  }
  return Exit::success;
}

}  // namespace drover::cli
