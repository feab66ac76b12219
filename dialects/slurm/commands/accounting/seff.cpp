#include <algorithm>
#include <array>
#include <chrono>

#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "dialects/slurm/commands/jobs/request.hpp"
#include "dialects/slurm/commands/jobs/rows.hpp"
#include "dialects/slurm/commands/jobs/states.hpp"
#include "dialects/slurm/commands/program.hpp"
#include "dialects/slurm/values.hpp"

namespace drover::frontend::slurm {
namespace {

/// Returns text such as "1.50 GB".
std::string seff_size(Bytes size) {
  constexpr std::array kNames = {"KB", "MB", "GB", "TB", "PB"};
  double amount = static_cast<double>(size.count) / 1024;
  size_t unit = size.count == 0 ? 1 : 0;
  for (; amount >= 1024 && unit + 1 < kNames.size(); ++unit) {
    amount /= 1024;
  }
  return fmt::format("{:.2f} {}", amount, kNames.at(unit));
}

double percentage(auto part, auto total) {
  return total > 0 ? 100 * static_cast<double>(part) / static_cast<double>(total) : 0;
}

void print_identity(const Row& row, const Tres& tres) {
  const JobStatus& status = row.status();
  print(fmt::format("Job ID: {}\n", row.raw_id()));
  print(row.members.empty() ? "" : fmt::format("Array Job ID: {}\n", row.id()));
  print(fmt::format(
      "Cluster: {}\nUser/Group: {}/{}\nState: {}{}\n", row.cluster(), row.job->definition.owner,
      text_or(row.spec().group), state_of(status).full,
      has_ended(status.state) ? fmt::format(" (exit code {})", exit_status_of(status).code) : ""));
  const uint32_t cores = tres.resources.cores;
  print(cores == 1
            ? "Cores: 1\n"
            : fmt::format("Nodes: {}\nCores per node: {}\n", tres.nodes, cores / tres.nodes));
}

void print_efficiency(const Row& row) {
  const Tres tres = allocated(*row.job);
  print_identity(row, tres);
  if (row.status().state < State::running) {
    print("Efficiency not available for jobs in the PENDING state.\n");
    return;
  }
  const Usage usage = row.status().outcome.usage.value_or(Usage{});
  const Duration core_time = row.run_time() * tres.resources.cores;
  print(fmt::format(
      "CPU Utilized: {}\nCPU Efficiency: {:.2f}% of {} core-walltime\nJob Wall-clock time: {}\n"
      "Memory Utilized: {}\nMemory Efficiency: {:.2f}% of {}\n",
      format_span(std::chrono::round<std::chrono::seconds>(usage.cpu), true),
      percentage(usage.cpu.count(), core_time.count()), format_span(core_time, true),
      format_span(row.run_time(), true), seff_size(usage.peak_memory),
      percentage(usage.peak_memory.count, tres.resources.memory.count),
      seff_size(tres.resources.memory)));
  print(has_ended(row.status().state)
            ? ""
            : "WARNING: Efficiency statistics may be misleading for RUNNING jobs.\n");
}

Result<int> seff(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, ""));
  RowQuery query;
  DROVER_TRY(query.filter, JobFilter::of_ids(words.operands.empty() ? "" : words.operands.front()));
  if (words.operands.size() != 1 || query.filter.targets.ids.empty()) {
    return fail(Fault::invalid, "name one job, as in: seff 12");
  }
  DROVER_TRY(Client client, connect());
  bool has_any = false;
  DROVER_CHECK(visit_rows(client, query, [&](const Row& row) {
    print(has_any ? "\n" : "");
    has_any = true;
    print_efficiency(row);
  }));
  if (!has_any) {
    report("Job not found.");
  }
  return has_any ? 0 : 2;
}

}  // namespace

constexpr Program kSeff{"seff", R"(Usage: seff ID
Shows how much of its cores and memory a job has used, as Slurm's seff does.
)",
                        seff};

}  // namespace drover::frontend::slurm
