#pragma once

#include <optional>
#include <string>

#include "planner/pass/decisions.hpp"
#include "planner/pass/planner_state.hpp"
#include "planner/pass/victim_selector.hpp"

namespace drover {

/// Carries out what a pass has chosen: it starts, preempts and resumes jobs. It updates the
/// planner's state, and records in Decisions what the jobs must be told.
///
/// A job that preempts holds its resources at once, so that no other job takes them. It is told to
/// start only when its victims have gone.
class DecisionApplier {
 public:
  DecisionApplier(PlannerState& state, Decisions& decisions)
      : state_(&state), decisions_(&decisions) {}

  /// Takes the job out of the pending queue. It starts at once, or when its victims have gone.
  void start_pending(PlannedJob job, StartPlan start_plan, std::optional<Time> promised);
  /// As start_pending(), for a start that is not in the pending queue.
  void start_job(PlannedJob job, StartPlan start_plan, std::optional<Time> promised,
                 bool may_open_chain = false);
  /// Takes the job out of the pending queue, and puts it at the end of the run's chain.
  void follow(Run& head, PlannedJob job);
  /// Starts the jobs whose victims have gone.
  void start_awaiting();
  /// Resumes the suspended jobs whose cores are free again.
  void resume_suspended();
  /// Puts a job back in the pending queue if it awaits victims and none is leaving any more, or if
  /// they have taken too long.
  void cancel_stalled_starts();
  /// When a reservation begins, ends overtime on its nodes, and requeues the jobs with no time
  /// limit that were started there on that condition.
  void enforce_reservations();

 private:
  /// Makes the victim give up its resources to the winner. Returns how long that may take.
  Duration evict(Run& victim, const Run& winner, bool is_overdue);
  void suspend(Run& victim, Time winner_end, std::string beneficiary);
  void requeue(Run& run, Eviction eviction, Duration grace, std::string beneficiary);
  void end_overtime(Run& run, std::string beneficiary);
  void requeue_if_reserved(Run& run);
  void offer(const Run& run);
  void order(const Run& run, PreemptionRequest preemption);

  PlannerState* state_;
  Decisions* decisions_;
};

}  // namespace drover
