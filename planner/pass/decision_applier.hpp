#pragma once

#include <optional>
#include <string>

#include "planner/pass/decisions.hpp"
#include "planner/pass/planner_state.hpp"
#include "planner/pass/victim_selector.hpp"

namespace drover {

/// Carries a pass's choices out: it starts jobs, makes others give way, and brings them back.
class DecisionApplier {
 public:
  DecisionApplier(PlannerState& state, Decisions& decisions)
      : state_(&state), decisions_(&decisions) {}

  /// Takes the job out of the line. It starts at once, or when the victims have made room.
  void start_pending(PlannedJob job, StartPlan start_plan, std::optional<Time> promised);
  /// As start_pending(), for a start that is not in the line.
  void start_job(PlannedJob job, StartPlan start_plan, std::optional<Time> promised);
  void start_awaiting();
  void resume_suspended();
  /// Puts jobs back in line whose room is no longer being cleared, or not in any reasonable time.
  void cancel_stalled_starts();
  /// On nodes that a reservation has taken, ends extensions and requeues jobs that must make way.
  void enforce_reservations();

 private:
  /// Returns how long it may take.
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
