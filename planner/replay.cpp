#include "planner/replay.hpp"

#include <algorithm>
#include <map>

namespace drover {

std::vector<Time> replay(const Workload& workload, Discipline discipline,
                         const std::function<void(size_t)>& on_progress) {
  const Policy policy;
  const std::vector<Workload::Job>& jobs = workload.jobs;
  Planner planner(policy, Epoch{1}, discipline);
  planner.update({{"machine", {workload.cores}, NodeState::up}});
  std::vector<Time> starts(jobs.size());
  std::multimap<Time, AllocationId> ends;
  for (size_t arrived = 0, started = 0; started < jobs.size(); on_progress(started)) {
    const Time now = std::min(arrived < jobs.size() ? jobs[arrived].submitted : kNever,
                              ends.empty() ? kNever : ends.begin()->first);
    for (; !ends.empty() && ends.begin()->first == now; ends.erase(ends.begin())) {
      planner.release({ends.begin()->second});
    }
    for (; arrived < jobs.size() && jobs[arrived].submitted == now; ++arrived) {
      planner.want({.job = JobNumber{arrived},
                    .queue = policy.queues.front().name,
                    .footprint = {{{.each = {jobs[arrived].cores}}}},
                    .time_limit = jobs[arrived].time_limit,
                    .starts = 1});
    }
    for (const Planner::Start& start : planner.plan(now)) {
      starts[value_of(start.job)] = now;
      ends.emplace(now + jobs[value_of(start.job)].run, start.allocation.id);
      ++started;
    }
  }
  return starts;
}

Score measure(const Workload& workload, const std::vector<Time>& starts) {
  constexpr Score::Seconds kShortestRun{10};
  const auto count = static_cast<double>(starts.size());
  Score score;
  std::vector<Duration> waits;
  Score::Seconds core_time{};
  Time last_end;
  for (size_t i = 0; i < starts.size(); ++i) {
    const Workload::Job& job = workload.jobs[i];
    const Duration wait = waits.emplace_back(starts[i] - job.submitted);
    score.mean_wait += Score::Seconds(wait) / count;
    score.mean_bounded_slowdown +=
        std::max(1.0, (wait + job.run) / std::max<Score::Seconds>(job.run, kShortestRun)) / count;
    core_time += Score::Seconds(job.run) * job.cores;
    last_end = std::max(last_end, starts[i] + job.run);
  }
  std::ranges::sort(waits);
  score.p99_wait = waits.at(waits.size() * 99 / 100);
  score.max_wait = waits.back();
  score.utilisation =
      core_time / (Score::Seconds(last_end - workload.jobs.front().submitted) * workload.cores);
  return score;
}

}  // namespace drover
