#include <fmt/printf.h>

#include <algorithm>
#include <unordered_map>

#include "client/connection/queries.hpp"
#include "client/text/terminal.hpp"
#include "dialects/maui/program.hpp"

namespace drover::frontend::maui {
namespace {

/// One section of the listing. It collects its lines with a key each, and sorts them before
/// printing.
class Section {
 public:
  Section(const char* title, const char* span, const char* date)
      : title_(title), span_(span), date_(date) {}

  void add(int64_t order, const JobView& job, std::optional<Duration> span, Time date) {
    lines_.emplace_back(
        std::pair(order, lines_.size()),
        fmt::sprintf("%-18s %8s %10s %5d %11s  %19s\n", to_string(job.id), job.definition.owner,
                     state_text(job.status), cores_of(job), span_text(span), date_text(date)));
  }

  [[nodiscard]] size_t size() const { return lines_.size(); }

  void show() {
    print(fmt::sprintf("%s\n%-18s %8s %10s %5s %11s %20s\n\n", title_, "JOBNAME", "USERNAME",
                       "STATE", "PROC", span_, date_));
    std::ranges::sort(lines_);
    std::ranges::for_each(lines_, [](const auto& line) { print(line.second); });
  }

 private:
  const char* title_;
  const char* span_;
  const char* date_;
  std::vector<std::pair<std::pair<int64_t, size_t>, std::string>> lines_;
};

void print_use(size_t jobs, const ClusterView& cluster) {
  uint64_t cores = 0;
  uint64_t cores_used = 0;
  uint64_t nodes = 0;
  uint64_t nodes_used = 0;
  for (const auto& [record, used, count, occupants] : cluster.nodes) {
    const bool counts = record.state == NodeState::up || count > 0;
    cores += counts ? record.capacity.cores : 0;
    nodes += counts ? 1 : 0;
    cores_used += used.cores;
    nodes_used += count > 0 ? 1 : 0;
  }
  const auto share = [](uint64_t part, uint64_t whole) {
    return percent(static_cast<double>(part), static_cast<double>(whole));
  };
  print(fmt::sprintf("\n%6d Active Job%c   %4d of %4d Processors Active (%.2f%%)\n", jobs,
                     jobs == 1 ? ' ' : 's', cores_used, cores, share(cores_used, cores)));
  print(fmt::sprintf("%21s%4d of %4d Nodes Active      (%.2f%%)\n", "", nodes_used, nodes,
                     share(nodes_used, nodes)));
}

/// The places in line of the jobs that no limit blocks.
std::unordered_map<JobNumber, int64_t> places_in(const Ranking& ranking) {
  std::unordered_map<JobNumber, int64_t> places;
  for (const RankedJob& one : ranking.jobs) {
    if (!one.is_at_limit) {
      places.emplace(one.job, std::ssize(places));
    }
  }
  return places;
}

/// Visits the queued jobs and members that a limit blocks, without reading the rest of the queue.
Result<> for_each_at_limit(Client& client, const std::optional<std::string>& user,
                           const JobVisitor& visit) {
  DROVER_TRY(const BlockedJobs blocked, client.call<BlockedJobs>(ListBlocked{}));
  ListJobs query{.user = user, .states = {State::queued}};
  for (const JobNumber job : blocked.jobs) {
    query.ids.push_back({job});
  }
  if (!query.ids.empty()) {
    DROVER_CHECK(for_each_row(client, query, true, [&](JobView& job) {
      if (job.status.state == State::queued) {
        visit(job);
      }
    }));
  }
  return {};
}

Result<int> showq(const Arguments& arguments) {
  DROVER_TRY(const ParsedArguments words, parse_short_options(arguments, "biru:"));
  DROVER_CHECK(words.operands.empty() ? Result<>{} : unsupported("an operand"));
  const auto wants = [&](char letter) {
    return words.has(letter) || !(words.has('r') || words.has('i') || words.has('b'));
  };
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  DROVER_TRY(const auto places,
             (wants('i') ? client.call<Ranking>(ListRanking{}) : Ranking{}).map(places_in));

  const Time now = os::now();
  Section active("ACTIVE JOBS--------------------", "REMAINING", "STARTTIME");
  Section idle("IDLE JOBS----------------------", "WCLIMIT", "QUEUETIME");
  Section blocked("BLOCKED JOBS----------------", "WCLIMIT", "QUEUETIME");
  const auto add = [&](const JobView& job) {
    const JobStatus& status = job.status;
    const std::optional<Duration> limit = status.time_limit(job.definition.spec);
    if (is_on_node(status.state)) {
      const auto left = limit ? std::optional(*limit - status.run_time(now).value()) : std::nullopt;
      active.add(left.value_or(kNoTimeLimit).count(), job, left, status.started.value());
    } else if (status.state == State::queued && status.launched_ahead() > 0) {
      idle.add(-1, job, limit, job.definition.submitted);
    } else if (status.state == State::queued && places.contains(job.id.number)) {
      idle.add(places.at(job.id.number), job, limit, job.definition.submitted);
    } else if (!has_ended(status.state)) {
      blocked.add(static_cast<int64_t>(value_of(job.id.number)), job, limit,
                  job.definition.submitted);
    }
  };
  const ListJobs query{.user = words.value('u'),
                       .states = (wants('r') ? kStatesOnNodes : StateSet{}) |
                                 (wants('i') ? StateSet{State::queued} : StateSet{}) |
                                 (wants('b') ? StateSet{State::held, State::waiting} : StateSet{})};
  DROVER_CHECK(for_each_row(client, query, true, [&](const JobView& job) {
    if (query.states.contains(job.status.state)) {
      add(job);
    }
  }));
  if (wants('b') && !wants('i')) {
    DROVER_CHECK(for_each_at_limit(client, query.user, add));
  }

  if (wants('r')) {
    active.show();
    print_use(active.size(), cluster);
    print("\n");
  }
  if (wants('i')) {
    idle.show();
    print(fmt::format("\n{} Idle Job{}\n\n", idle.size(), idle.size() == 1 ? " " : "s"));
  }
  if (wants('b')) {
    blocked.show();
    print("\n");
  }
  if (wants('r') && wants('i') && wants('b')) {
    print(fmt::format("Total Jobs: {}   Active Jobs: {}   Idle Jobs: {}   Blocked Jobs: {}\n",
                      active.size() + idle.size() + blocked.size(), active.size(), idle.size(),
                      blocked.size()));
  }
  return 0;
}

}  // namespace

constexpr Program kShowq{"showq", R"(Usage: showq [-r | -i | -b] [-u user]
Lists the jobs that are active (-r), idle (-i), best first, or blocked (-b) by a hold, a dependency or a limit.
)",
                         showq};

}  // namespace drover::frontend::maui
