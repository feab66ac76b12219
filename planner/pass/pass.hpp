#pragma once

#include <optional>
#include <vector>

#include "planner/pass/decision_applier.hpp"
#include "planner/pass/decisions.hpp"
#include "planner/pass/planner_state.hpp"

namespace drover {

/// One look at what can start.
///
/// Jobs start in order of rank while they fit. Those that do not, up to the policy's depth, are
/// promised the room that will be free soonest, going by time limits. Any later job that fits may
/// then start, unless it would be in the way of a promise.
///
/// A job that lacks a licence could not use free cores anyway. So such jobs have as many promises
/// again, and leave the others to jobs that wait for cores.
class Pass {
 public:
  /// Unless it `is_thorough`, it makes no promise that could change nothing.
  Pass(PlannerState& state, bool is_thorough)
      : state_(&state), applier_(state, decisions_), is_thorough_(is_thorough) {}

  Decisions run() &&;

 private:
  /// A job, and the one in whose turn it comes.
  struct Pick {
    Candidate job;
    JobNumber ranked{};
  };
  enum class Next : uint8_t { head, backfill, nothing };

  void move_promises_earlier();
  void start_due_promises();
  /// Returns whether later jobs may still be looked at.
  bool schedule_tier(LimitTier tier);
  [[nodiscard]] std::optional<Pick> next_head(LimitTier tier);
  Next promise(const Pick& head, LimitTier tier);
  void backfill(LimitTier tier);
  bool try_to_start(const Pick& pick);
  void commit_pick(const Pick& pick);
  void forget_previous_promise(JobNumber ranked);
  void remember_promises();

  [[nodiscard]] bool has_free_cores() const;
  [[nodiscard]] FitQuery query_of(const Candidate& job) const;
  [[nodiscard]] Duration assumed_length(Duration time_limit, Duration guess) const;
  [[nodiscard]] std::optional<Time> first_promise(JobNumber ranked) const;
  [[nodiscard]] PendingQueue::Filter fits_now(LimitTier tier) const;
  [[nodiscard]] PendingQueue::Filter may_be_promised(LimitTier tier) const;

  PlannerState* state_;
  Decisions decisions_;
  DecisionApplier applier_;
  bool is_thorough_;
  std::vector<PreviousPromise>
      previous_promises_;         ///< Of the last pass, as far as they have not come up again.
  std::vector<JobNumber> stuck_;  ///< They seemed to fit, but their room could not be cleared.
};

}  // namespace drover
