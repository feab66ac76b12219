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
  uint64_t idle = 0;
  uint64_t eligible = 0;
  uint64_t active = 0;
  uint64_t active_cores = 0;
  uint64_t completed = 0;
  uint64_t succeeded = 0;
  double core_hours = 0;
  double cpu_hours = 0;
  double wait_hours = 0;
  double longest_wait_hours = 0;
  double expansions = 0;
  double most_expansion = 0;

  void add(const JobView& job, Time now) {
    const JobStatus& status = job.status;
    idle += status.state < State::running ? 1 : 0;
    eligible += status.state == State::queued ? 1 : 0;
    active += is_on_node(status.state) ? 1 : 0;
    active_cores += is_on_node(status.state) ? cores_of(job) : 0;
    if (!has_ended(status.state) || !status.started) {
      return;
    }
    const Duration ran = std::max<Duration>(status.run_time(now).value(), std::chrono::seconds(1));
    const double waited = std::max(
        Hours(*status.started - status.queued_since.value_or(job.definition.submitted)).count(),
        0.0);
    const double expansion = 1 + (waited / Hours(ran).count());
    ++completed;
    succeeded += status.state == State::succeeded ? 1 : 0;
    core_hours += Hours(ran).count() * static_cast<double>(cores_of(job));
    cpu_hours += Hours(status.outcome.usage.value_or(Usage{}).cpu).count();
    wait_hours += waited;
    longest_wait_hours = std::max(longest_wait_hours, waited);
    expansions += expansion;
    most_expansion = std::max(most_expansion, expansion);
  }

  [[nodiscard]] double mean(double sum) const {
    return sum / static_cast<double>(std::max<uint64_t>(completed, 1));
  }
};

void print_summary(const Totals& all, const ClusterView& cluster) {
  uint64_t cores = 0;
  std::ranges::for_each(cluster.nodes, [&](const NodeView& node) {
    cores += node.record.state == NodeState::down ? 0 : node.record.capacity.cores;
  });
  const auto ratio = [](std::string_view title, uint64_t part, uint64_t whole) {
    print(fmt::format("{:<33}{:>9}/{:<9} ({:.3f}%)\n", title, part, whole,
                      percent(static_cast<double>(part), static_cast<double>(whole))));
  };
  print(fmt::format("\nmaui active for {:>13}  stats cover the jobs in the history\n\n",
                    span_text(os::now() - cluster.server_started)));
  ratio("Eligible/Idle Jobs:", all.eligible, all.idle);
  print(fmt::format("{:<33}{:>9}\n", "Active Jobs:", all.active));
  ratio("Successful/Completed Jobs:", all.succeeded, all.completed);
  print(fmt::format("{:<33}{:>9.2f}/{:.2f}\n", "Avg/Max QTime (Hours):", all.mean(all.wait_hours),
                    all.longest_wait_hours));
  print(fmt::format("{:<33}{:>9.2f}/{:.2f}\n\n", "Avg/Max XFactor:", all.mean(all.expansions),
                    all.most_expansion));
  print(fmt::format("{:<33}{:>9.2f}\n", "Dedicated ProcHours:", all.core_hours));
  ratio("Current Active/Total Procs:", all.active_cores, cores);
  print(fmt::format("{:<33}{:>9.3f}%\n",
                    "Avg Job Proc Efficiency:", percent(all.cpu_hours, all.core_hours)));
}

void print_table(std::string_view title, const std::map<std::string, Totals>& rows,
                 const Totals& all) {
  print(fmt::format("{:13}|-- Active --|{:-^66}|\n", "", " Completed "));
  print(fmt::format("{:<13} {:>5} {:>6} {:>7} {:>6} {:>10} {:>6} {:>7} {:>8} {:>7} {:>7}\n", title,
                    "Jobs", "Procs", "Jobs", "%", "PHDed", "%", "AvgXF", "MaxXF", "AvgQH",
                    "Effic"));
  for (const auto& [name, one] : rows) {
    print(fmt::format(
        "{:<13} {:>5} {:>6} {:>7} {:>6.2f} {:>10.1f} {:>6.2f} {:>7.2f} {:>8.2f} {:>7.2f} "
        "{:>7.2f}\n",
        name.empty() ? "[NONE]" : printable(name), one.active, one.active_cores, one.completed,
        percent(static_cast<double>(one.completed), static_cast<double>(all.completed)),
        one.core_hours, percent(one.core_hours, all.core_hours), one.mean(one.expansions),
        one.most_expansion, one.mean(one.wait_hours), percent(one.cpu_hours, one.core_hours)));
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
  const Time now = os::now();
  Totals all;
  std::map<std::string, Totals> rows;
  DROVER_CHECK(for_each_row(client, {.ended_since = Time{}}, true, [&](const JobView& job) {
    all.add(job, now);
    if (const std::string name = job.definition.spec.credentials(job.definition.owner).of(kind);
        words.operands.empty() || name == words.operands.front()) {
      rows[name].add(job, now);
    }
  }));
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  words.options.empty() ? print_summary(all, cluster) : print_table(to_string(kind), rows, all);
  return 0;
}

}  // namespace

constexpr Program kShowstats{"showstats", R"(Usage: showstats [-u | -g | -a | -c | -q] [NAME]
Sums up the jobs in the history: all together, or by user, group, account, queue or QOS.
)",
                             showstats};

}  // namespace drover::frontend::maui
