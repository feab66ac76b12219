#include "planner/logs/replay.hpp"

#include <algorithm>

#include "core/base/limits.hpp"
#include "planner/rehearsal.hpp"

namespace drover {
namespace {

/// Past this, jobs that are left wait for a window that will never do.
constexpr Duration kLongestStandstill = std::chrono::days(400);

class Replay {
 public:
  Replay(const Workload& workload, const Trial& trial)
      : workload_(&workload),
        trial_(&trial),
        planner_(trial.policy, Epoch{1}),
        rehearsal_(planner_, {[this](const Decisions::Start& start) { return on_start(start); },
                              [this](const Rehearsal::Ending& ending) { on_end(ending); }, true}),
        fates_(workload.jobs.size()) {
    for (const NodeRecord& node : workload.nodes) {
      planner_.update({node}, now_);
    }
  }

  std::vector<Fate> run(const std::function<void(size_t)>& on_progress) && {
    const std::vector<Workload::Job>& jobs = workload_->jobs;
    for (size_t arrived = 0; ended_ < jobs.size(); on_progress(ended_)) {
      now_ = std::min(arrived < jobs.size() ? jobs[arrived].submitted : kNever,
                      rehearsal_.next_event());
      if (now_ == kNever ||
          (arrived == jobs.size() && running_ == 0 &&
           now_ > std::max(last_end_, jobs.back().submitted) + kLongestStandstill)) {
        break;
      }
      rehearsal_.finish(now_);
      for (; arrived < jobs.size() && jobs[arrived].submitted == now_; ++arrived) {
        submit(arrived, jobs[arrived].time_limit);
      }
      rehearsal_.plan(now_);
    }
    return std::move(fates_);
  }

 private:
  [[nodiscard]] const QueueConfig& queue_of(const Workload::Job& job) const {
    return *trial_->policy.queue(trial_->parties[job.party].queue);
  }
  [[nodiscard]] Overrun overrun_of(const Workload::Job& job) const {
    return trial_->overrun.value_or(queue_of(job).overrun);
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
    planner_.want({JobNumber{index}, trial_->parties[job.party], needs, job.submitted, 1}, now_);
  }

  Duration on_start(const Decisions::Start& start) {
    const Workload::Job& job = workload_->jobs[value_of(start.job)];
    Fate& fate = fates_[value_of(start.job)];
    ++running_;
    fate.start = fate.start.value_or(now_);
    fate.has_slipped = fate.has_slipped || start.promised.value_or(kNever) < now_;
    const Duration limit = overrun_of(job) == Overrun::extend
                               ? longest_time(job)
                               : start.allocation.time_limit.value_or(kNoTimeLimit);
    return std::min(job.run - fate.ran, limit);
  }

  void on_end(const Rehearsal::Ending& ending) {
    const size_t index = value_of(ending.job);
    const Workload::Job& job = workload_->jobs[index];
    Fate& fate = fates_[index];
    --running_;
    last_end_ = now_;
    fate.preemptions += ending.suspensions;
    const bool is_done = fate.ran + ending.ran >= job.run;
    if (!is_done && ending.eviction >= Eviction::requeue) {
      (ending.eviction == Eviction::checkpoint ? fate.ran : fate.wasted) += ending.ran;
      ++fate.preemptions;
      submit(index, ending.time_limit);
      return;
    }
    fate.wasted += is_done ? Duration(0) : ending.ran;
    if (!is_done && overrun_of(job) == Overrun::requeue && ending.time_limit < longest_time(job)) {
      submit(index, std::min(2 * ending.time_limit, longest_time(job)));
      return;
    }
    fate.ran += ending.ran;
    fate.is_killed = !is_done;
    fate.end = now_;
    ++ended_;
  }

  const Workload* workload_;
  const Trial* trial_;
  Planner planner_;
  Rehearsal rehearsal_;
  std::vector<Fate> fates_;
  Time now_;
  Time last_end_;
  size_t running_ = 0;
  size_t ended_ = 0;
};

}  // namespace

std::vector<Fate> replay(const Workload& workload, const Trial& trial,
                         const std::function<void(size_t)>& on_progress) {
  return Replay(workload, trial).run(on_progress);
}

}  // namespace drover
