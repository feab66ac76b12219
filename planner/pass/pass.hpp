#pragma once

#include <optional>
#include <vector>

#include "planner/pass/decision_applier.hpp"
#include "planner/pass/decisions.hpp"
#include "planner/pass/planner_state.hpp"

namespace drover {

/// One scheduling pass, which decides what starts now.
///
/// Jobs start in order of priority while they fit. One that does not fit gets a promise (a backfill
/// reservation) of the resources that will be free soonest, going by time limits. When the policy's
/// number of promises is used up, backfill begins: any later job that fits may start, unless it
/// would delay a promise.
///
/// A job that lacks a licence could not use free cores anyway. Such jobs have the same number of
/// promises again, so that they do not use up those of jobs that wait for cores.
class Pass {
 public:
  /// Unless `is_thorough` is set, the pass skips promises that could change no decision.
  Pass(PlannerState& state, bool is_thorough)
      : state_(&state), applier_(state, decisions_), is_thorough_(is_thorough) {}

  Decisions run() &&;

 private:
  /// The job to start or promise next. `ranked` is the job that priority chose. `job` is the same
  /// one, unless its owner prefers another: see PendingQueue::substitute_for().
  struct Pick {
    Candidate job;
    JobNumber ranked{};
  };
  /// What to look at next: the best remaining job (the head of the queue), any job that can
  /// backfill, or nothing more.
  enum class Next : uint8_t { head, backfill, nothing };

  /// Moves each persistent promise to the earliest start that the other promises allow.
  void move_promises_earlier();
  /// Starts the jobs whose persistent promises have come due.
  void start_due_promises();
  /// Schedules the jobs that are within this tier of their limits. Returns false if no other job
  /// may start in this pass, as under fcfs once a job does not fit.
  bool schedule_tier(LimitTier tier);
  /// As schedule_tier(), but returns nothing if it must be called again.
  std::optional<bool> schedule_heads_and_backfill(LimitTier tier);
  [[nodiscard]] std::optional<Pick> next_head(LimitTier tier);
  /// Gives a promise to a job that does not fit now.
  Next promise(const Pick& head, LimitTier tier);
  /// Returns false if it stopped early because a promise has come free for the next job.
  bool backfill(LimitTier tier);
  /// A job that named several queues starts in the first of those that has room, leaving out any
  /// whose priority is below that of the queue for which it was picked.
  bool try_to_start(const Pick& pick, LimitTier tier);
  bool try_in_its_queue(const Pick& pick);
  /// Records that the pick starts. If a substitute was picked, the job that it replaced moves back.
  void commit_pick(const Pick& pick);
  void forget_previous_promise(JobNumber ranked);
  /// Launches the next jobs ahead, behind running jobs that are like them and short.
  void extend_chains();
  [[nodiscard]] bool may_extend(const Run& head) const;
  [[nodiscard]] size_t most_followers(const Run& head) const;
  /// Records this pass's promises for the next pass, and asks to be woken when one comes due.
  void remember_promises();

  [[nodiscard]] bool has_free_cores() const;
  [[nodiscard]] bool is_kept_waiting(const Candidate& job) const;
  [[nodiscard]] FitQuery query_of(const Candidate& job) const;
  /// For how long a job that starts now must stay clear of promises. That is its time limit, except
  /// under the adaptive policy, which bets that the job will end near its guessed run time.
  [[nodiscard]] Duration assumed_length(Duration time_limit, Duration guess) const;
  /// The start time that the job was first promised, if it had a promise in the last pass.
  [[nodiscard]] std::optional<Time> first_promise(JobNumber ranked) const;
  [[nodiscard]] PendingQueue::Filter fits_now(LimitTier tier) const;
  [[nodiscard]] PendingQueue::Filter may_be_promised(LimitTier tier) const;

  PlannerState* state_;
  Decisions decisions_;
  DecisionApplier applier_;
  bool is_thorough_;
  /// The last pass's promises, less those whose jobs have come up in this pass.
  std::vector<PreviousPromise> previous_promises_;
  /// Jobs that fit on their own timeline, but for which no set of victims would do. Backfill skips
  /// them, or it would pick them for ever.
  std::vector<JobNumber> stuck_;
};

}  // namespace drover
