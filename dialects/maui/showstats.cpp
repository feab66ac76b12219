#include <algorithm>
#include <map>

#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/maui/program.hpp"

namespace drover::frontend::maui {
namespace {

using Hours = std::chrono::duration<double, std::ratio<3600>>;

struct Totals {
  uint64_t active = 0;
  uint64_t active_cores = 0;
  UsageTotals completed;

  void add_active(const JobView& job) {
    ++active;
    active_cores += cores_of(job);
  }

  [[nodiscard]] double mean(double sum) const {
    return sum / static_cast<double>(std::max<uint64_t>(completed.starts, 1));
  }
  [[nodiscard]] double mean_wait() const { return mean(Hours(completed.waited).count()); }
  [[nodiscard]] double efficiency() const {
    return percent(completed.cpu.used, completed.core_hours);
  }
};

void print_summary(const Totals& all, const ClusterView& cluster) {
  uint64_t cores = 0;
  std::ranges::for_each(cluster.nodes, [&](const NodeView& node) {
    cores += node.record.state == NodeState::down ? 0 : node.record.capacity.cores;
  });
  StateCounts jobs;
  std::ranges::for_each(cluster.queues, [&](const QueueView& queue) { jobs += queue.jobs; });
  const UsageTotals& done = all.completed;
  const auto ratio = [](std::string_view title, uint64_t part, uint64_t whole) {
    print(fmt::format("{:<33}{:>9}/{:<9} ({:.3f}%)\n", title, part, whole,
                      percent(static_cast<double>(part), static_cast<double>(whole))));
  };
  print(fmt::format("\nmaui active for {:>13}  stats cover all jobs so far\n\n",
                    span_text(os::now() - cluster.server_started)));
  ratio("Eligible/Idle Jobs:", static_cast<uint64_t>(jobs[State::queued]),
        static_cast<uint64_t>(jobs.live() - jobs.on_nodes()));
  print(fmt::format("{:<33}{:>9}\n", "Active Jobs:", all.active));
  ratio("Successful/Completed Jobs:", done.succeeded, done.starts);
  print(fmt::format("{:<33}{:>9.2f}/{:.2f}\n", "Avg/Max QTime (Hours):", all.mean_wait(),
                    Hours(done.max_wait.value_or(Duration(0))).count()));
  print(fmt::format("{:<33}{:>9.2f}/{:.2f}\n\n", "Avg/Max XFactor:", all.mean(done.expansions),
                    done.max_expansion));
  print(fmt::format("{:<33}{:>9.2f}\n", "Dedicated ProcHours:", done.core_hours));
  ratio("Current Active/Total Procs:", all.active_cores, cores);
  print(fmt::format("{:<33}{:>9.3f}%\n", "Avg Job Proc Efficiency:", all.efficiency()));
}

void print_table(std::string_view title, const std::map<std::string, Totals>& rows,
                 const Totals& all) {
  print(fmt::format("{:13}|-- Active --|{:-^66}|\n", "", " Completed "));
  print(fmt::format("{:<13} {:>5} {:>6} {:>7} {:>6} {:>10} {:>6} {:>7} {:>8} {:>7} {:>7}\n", title,
                    "Jobs", "Procs", "Jobs", "%", "PHDed", "%", "AvgXF", "MaxXF", "AvgQH",
                    "Effic"));
  for (const auto& [name, one] : rows) {
    const UsageTotals& done = one.completed;
    print(fmt::format(
        "{:<13} {:>5} {:>6} {:>7} {:>6.2f} {:>10.1f} {:>6.2f} {:>7.2f} {:>8.2f} {:>7.2f} "
        "{:>7.2f}\n",
        name.empty() ? "[NONE]" : printable(name), one.active, one.active_cores, done.starts,
        percent(static_cast<double>(done.starts), static_cast<double>(all.completed.starts)),
        done.core_hours, percent(done.core_hours, all.completed.core_hours),
        one.mean(done.expansions), done.max_expansion, one.mean_wait(), one.efficiency()));
  }
}

Result<int> showstats(const Arguments& arguments) {
  // The letters are in the order of the enumerators of `Credential`.
  constexpr std::string_view kLetters = "ugacq";
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, kLetters));
  if (words.options.size() > 1 || words.operands.size() > words.options.size()) {
    return fail(Fault::invalid,
                "give at most one of -u, -g, -a, -c and -q, and perhaps a name after it");
  }
  const auto kind = static_cast<Credential>(
      words.options.empty() ? 0 : kLetters.find(words.options.front().letter));
  DROVER_TRY(Client client, connect());
  Totals all;
  std::map<std::string, Totals> rows;
  DROVER_TRY(const UsageSums sums,
             client.call<UsageSums>(SumUsage{.by = {kind}, .adds_running = false}));
  for (const UsageSums::Row& row : sums.rows) {
    all.completed += row.totals;
    rows[row.names.at(0)].completed = row.totals;
  }
  DROVER_CHECK(for_each_row(client, {.states = kStatesOnNodes}, true, [&](const JobView& job) {
    if (is_on_node(job.status.state)) {
      all.add_active(job);
      rows[job.definition.spec.credentials(job.definition.owner).of(kind)].add_active(job);
    }
  }));
  std::erase_if(rows, [&](const auto& row) {
    return !words.operands.empty() && row.first != words.operands.front();
  });
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  words.options.empty() ? print_summary(all, cluster) : print_table(to_string(kind), rows, all);
  return 0;
}

}  // namespace

constexpr Program kShowstats{"showstats", R"(Usage: showstats [-u | -g | -a | -c | -q] [NAME]
Sums up the jobs that have run: all together, or by user, group, account, queue or QOS.
)",
                             showstats};

}  // namespace drover::frontend::maui
