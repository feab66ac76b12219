#pragma once

#include <optional>

#include "planner/bailiff.hpp"
#include "planner/board.hpp"
#include "planner/decisions.hpp"

namespace drover {

/// Carries a pass's choices out: it starts jobs, makes others give way, and brings them back.
class Usher {
 public:
  Usher(Board& board, Decisions& decisions) : board_(&board), decisions_(&decisions) {}

  /// Takes the job out of the line. It starts at once, or when the victims have made room.
  void start_pending(Applicant job, Clearance clearance, std::optional<Time> promised);
  /// As start_pending(), for a start that is not in the line.
  void admit(Applicant job, Clearance clearance, std::optional<Time> promised);
  void admit_awaiting();
  void resume_suspended();
  /// Puts jobs back in line whose room is no longer being cleared, or not in any reasonable time.
  void abandon_stale();
  /// On nodes that a reservation has taken, ends extensions and requeues jobs that must make way.
  void enforce_reservations();

 private:
  /// Returns how long it may take.
  Duration evict(Run& victim, const Run& winner, bool is_overdue);
  void curb(Run& run, std::string beneficiary);
  void requeue_if_barred(Run& run);
  void offer(const Run& run);
  void order(const Run& run, PreemptionRequest preemption);

  Board* board_;
  Decisions* decisions_;
};

}  // namespace drover
