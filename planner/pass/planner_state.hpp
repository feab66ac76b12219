#pragma once

#include <list>
#include <optional>
#include <vector>

#include "planner/pass/run_table.hpp"
#include "planner/policy/associations.hpp"
#include "planner/policy/predictor.hpp"
#include "planner/queue/pending_queue.hpp"
#include "planner/timeline/cluster_resources.hpp"

namespace drover {

/// Where a promise waits for jobs with no time limit, others may use its room for this long.
inline constexpr Duration kUndatedBackfill = std::chrono::days(1);

/// Room that is set aside for a waiting job.
struct Promise {
  struct Replaced {
    JobNumber job{};
    PendingQueue::Position position;
  };

  PlannedJob holder;
  TimeSlot slot;
  Time first_start;  ///< The start that it was promised when it first had one.
  std::optional<Time> undated_claim_from;  ///< Its claim starts then, if its slot has no date.
  /// The job in whose turn it came, and where that one stood.
  std::optional<Replaced> replaced;
  bool is_persistent = false;  ///< Beyond the pass that made it.
  /// Its holder lacks a licence. Such promises are counted apart from those for cores.
  bool is_for_licence = false;
};

/// A job that had a promise in the last pass.
struct PreviousPromise {
  JobNumber ranked{};
  Time first_start;
};

/// All that the planner knows, and the moves that keep its parts in step. Pass decides which to
/// make.
struct PlannerState {
  using Promises = std::list<Promise>;

  PlannerState(Policy rules, const std::vector<Reservation>& bookings, RunTimePredictor past);
  PlannerState(const PlannerState&) = delete;
  PlannerState& operator=(const PlannerState&) = delete;
  ~PlannerState() = default;

  void set_demand(Demand demand);
  /// Takes one of the job's starts out of the line.
  void take_start(JobNumber job);
  /// Drops a run whose job has not been told of it, and puts the job back in line.
  void cancel_start(const Run& run);

  void promise(Promise made);
  /// Takes a promise's claim off the estate (-1), or puts it there (1).
  void apply_claim(const Promise& promise, int64_t times);
  /// With `is_starting`, the job is about to start, so the lender stays where it has stepped to.
  Promises::iterator withdraw(Promises::iterator promise, bool is_starting = false);
  template <class Test>
  void withdraw_if(const Test& test) {
    for (auto next = promises.begin(); next != promises.end();) {
      next = test(*next) ? withdraw(next) : std::next(next);
    }
  }
  void withdraw_all();

  Policy policy;
  ClusterResources cluster;
  Associations associations;
  RunTimePredictor predictor;
  PendingQueue pending;
  RunTable runs;
  Promises promises;
  size_t licence_promises = 0;  ///< How many of those are for a licence.
  std::vector<PreviousPromise> previous_promises;
  Time now;
  Time calendar_changes = Time::min();
  bool has_freed_resources = false;  ///< Beyond what the promises that last were counting on.
  uint64_t last_allocation = 0;

 private:
  void enqueue(Association& association, const Demand& demand);
  void dequeue(JobNumber job);
};

}  // namespace drover
