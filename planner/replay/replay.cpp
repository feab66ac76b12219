#include "planner/replay/replay.hpp"

#include <algorithm>

#include "core/base/limits.hpp"
#include "planner/replay/simulator.hpp"

namespace drover {
namespace {

/// If nothing has run or arrived for this long, the remaining jobs fit in no gap between recurring
/// reservations, and the replay ends.
constexpr Duration kLongestStandstill = std::chrono::days(400);

class Replay {
 public:
  Replay(const Workload& workload, const ReplayConfig& config)
      : workload_(&workload),
        config_(&config),
        planner_(config.policy, Epoch{1}),
        simulator_(planner_, {[this](const Decisions::Start& start) { return on_start(start); },
                              [this](const Simulator::Ending& ending) { on_end(ending); }, true}),
        outcomes_(workload.jobs.size()) {
    for (const NodeRecord& node : workload.nodes) {
      planner_.update({node}, now_);
    }
  }

  std::vector<JobOutcome> run(const std::function<void(size_t)>& on_progress) && {
    const std::vector<Workload::Job>& jobs = workload_->jobs;
    for (size_t arrived = 0; ended_ < jobs.size(); on_progress(ended_)) {
      now_ = std::min(arrived < jobs.size() ? jobs[arrived].submitted : kNever,
                      simulator_.next_event());
      if (now_ == kNever ||
          (arrived == jobs.size() && running_ == 0 &&
           now_ > std::max(last_end_, jobs.back().submitted) + kLongestStandstill)) {
        break;
      }
      simulator_.finish(now_);
      for (; arrived < jobs.size() && jobs[arrived].submitted == now_; ++arrived) {
        submit(arrived, jobs[arrived].time_limit);
      }
      simulator_.plan(now_);
    }
    return std::move(outcomes_);
  }

 private:
  [[nodiscard]] const QueueConfig& queue_of(const Workload::Job& job) const {
    return *config_->policy.queue(config_->associations[job.association].queue);
  }
  [[nodiscard]] Overrun overrun_of(const Workload::Job& job) const {
    return config_->overrun.value_or(queue_of(job).overrun);
  }
  [[nodiscard]] Duration longest_time(const Workload::Job& job) const {
    return std::max(
        job.time_limit == kNoTimeLimit ? kNoTimeLimit : queue_of(job).longest_time(job.time_limit),
        job.time_limit);
  }

  void submit(size_t index, Duration time_limit) {
    const Workload::Job& job = workload_->jobs[index];
    const Needs needs{.footprint = workload_->footprints[job.footprint],
                      .time_limit = time_limit,
                      .may_extend = overrun_of(job) == Overrun::extend};
    planner_.set_demand(
        {JobNumber{index}, config_->associations[job.association], needs, job.submitted, 1}, now_);
  }

  Duration on_start(const Decisions::Start& start) {
    const Workload::Job& job = workload_->jobs[value_of(start.job)];
    JobOutcome& outcome = outcomes_[value_of(start.job)];
    ++running_;
    outcome.start = outcome.start.value_or(now_);
    outcome.has_slipped = outcome.has_slipped || start.promised.value_or(kNever) < now_;
    const Duration limit = overrun_of(job) == Overrun::extend
                               ? longest_time(job)
                               : start.allocation.time_limit.value_or(kNoTimeLimit);
    return std::min(job.run - outcome.ran, limit);
  }

  void on_end(const Simulator::Ending& ending) {
    const size_t index = value_of(ending.job);
    const Workload::Job& job = workload_->jobs[index];
    JobOutcome& outcome = outcomes_[index];
    --running_;
    last_end_ = now_;
    outcome.preemptions += ending.suspensions;
    const bool is_done = outcome.ran + ending.ran >= job.run;
    if (!is_done && ending.is_requeued()) {
      (ending.eviction == Eviction::checkpoint ? outcome.ran : outcome.wasted) += ending.ran;
      ++outcome.preemptions;
      submit(index, ending.time_limit);
      return;
    }
    outcome.wasted += is_done ? Duration(0) : ending.ran;
    if (!is_done && overrun_of(job) == Overrun::requeue && ending.time_limit < longest_time(job)) {
      submit(index, std::min(2 * ending.time_limit, longest_time(job)));
      return;
    }
    outcome.ran += ending.ran;
    outcome.is_killed = !is_done;
    outcome.end = now_;
    ++ended_;
  }

  const Workload* workload_;
  const ReplayConfig* config_;
  Planner planner_;
  Simulator simulator_;
  std::vector<JobOutcome> outcomes_;
  Time now_;
  Time last_end_;
  size_t running_ = 0;
  size_t ended_ = 0;
};

}  // namespace

std::vector<JobOutcome> replay(const Workload& workload, const ReplayConfig& config,
                               const std::function<void(size_t)>& on_progress) {
  return Replay(workload, config).run(on_progress);
}

}  // namespace drover
