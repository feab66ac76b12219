#include "client/connection/wait_counts.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace drover::frontend {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, value_of(WaitCause::kCount)>
    kCauseTexts = {{{"starting", "starting, or behind members of their own array"},
                    {"priority", "behind other jobs"},
                    {"resources", "waiting for room"},
                    {"licences", "waiting for licences"},
                    {"limit", "at a limit"},
                    {"queued_limit", "past a limit on queued jobs"},
                    {"queue_stopped", "in a queue that is paused"},
                    {"nodes_unavailable", "waiting for nodes that are out of service"},
                    {"reservation", "waiting for their reservation"},
                    {"reserved_nodes", "kept off their nodes by a reservation"},
                    {"budget", "waiting for their budget"},
                    {"nodes_asleep", "waiting for nodes to wake"}}};

/// Some of a queue's jobs, each with the number of jobs and members that it stands for.
struct WaitSample {
  ListWaitReasons query;
  std::vector<double> weights;
  bool is_whole = true;
};

/// Reads a run of jobs at each of several places. A run stands for the job numbers up to the next
/// place, supposing that those are as densely queued.
Result<WaitSample> sample_queue(Client& client, const std::string& queue, uint32_t size) {
  constexpr uint32_t kRunLength = 25;
  ListJobs query{.queue = queue,
                 .is_newest_first = true,
                 .most = 1,
                 .states = StateSet::where([](State state) { return state == State::queued; })};
  DROVER_TRY(const JobPage newest, client.call<JobPage>(query));
  const uint64_t end = newest.jobs.empty() ? 0 : value_of(newest.jobs.front().id.number) + 1;
  query.is_newest_first = false;
  query.most = size / 2;
  WaitSample sample;
  for (uint64_t runs_left = size / 2 / kRunLength; value_of(query.from) < end; --runs_left) {
    DROVER_TRY(const JobPage page, client.call<JobPage>(query));
    const uint64_t from = value_of(query.from);
    const uint64_t reached = std::min(page.next ? value_of(*page.next) : end, end);
    const uint64_t until =
        from == 0 ? reached : std::max(reached, from + ((end - from) / (runs_left + 1)));
    sample.is_whole = sample.is_whole && until == reached;
    for (const JobRow& row : page.jobs) {
      DROVER_TRY(const JobView job, row.unpack());
      sample.query.jobs.push_back(row.id.number);
      sample.weights.push_back(static_cast<double>(job.status.state_counts()[State::queued]) *
                               static_cast<double>(until - from) /
                               static_cast<double>(reached - from));
    }
    query.from = JobNumber{until};
    query.most = kRunLength;
  }
  return sample;
}

}  // namespace

Result<std::vector<WaitCount>> count_waiting(Client& client, const ClusterView& cluster) {
  constexpr uint32_t kLargestSample = 1000;
  constexpr uint32_t kSmallestSample = 100;
  const auto has_queued = [](const QueueView& queue) { return queue.jobs[State::queued] > 0; };
  const auto sharers = static_cast<uint32_t>(std::ranges::count_if(cluster.queues, has_queued));
  std::vector<WaitCount> counts;
  for (const QueueView& queue : cluster.queues) {
    if (!has_queued(queue)) {
      continue;
    }
    DROVER_TRY(const WaitSample sample,
               sample_queue(client, queue.config.name,
                            std::max(kLargestSample / sharers, kSmallestSample)));
    DROVER_TRY(const WaitReasons found, client.call<WaitReasons>(sample.query));
    std::map<WaitCause, double> by_cause;
    for (size_t i = 0; i < found.reasons.size(); ++i) {
      by_cause[found.reasons[i].cause] += sample.weights.at(i);
    }
    const auto first = std::ssize(counts);
    for (const auto& [cause, jobs] : by_cause) {
      const int64_t rounded = std::min<int64_t>(std::llround(jobs), queue.jobs[State::queued]);
      counts.push_back(
          {queue.config.name, cause, static_cast<uint64_t>(rounded), !sample.is_whole});
    }
    std::ranges::sort(counts.begin() + first, counts.end(), std::greater{}, &WaitCount::jobs);
  }
  return counts;
}

std::string_view name_of(WaitCause cause) { return kCauseTexts.at(value_of(cause)).first; }
std::string_view describe(WaitCause cause) { return kCauseTexts.at(value_of(cause)).second; }

}  // namespace drover::frontend
