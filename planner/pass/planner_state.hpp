#pragma once

#include <list>
#include <optional>
#include <unordered_map>
#include <vector>

#include "planner/pass/chain_table.hpp"
#include "planner/pass/run_table.hpp"
#include "planner/policy/associations.hpp"
#include "planner/policy/predictor.hpp"
#include "planner/queue/pending_queue.hpp"
#include "planner/timeline/cluster_resources.hpp"

namespace drover {

/// A promise that waits for jobs with no time limit has no date. Other jobs may backfill into its
/// resources if they end within this time.
inline constexpr Duration kUndatedBackfill = std::chrono::days(1);

/// Under the adaptive policy, a job that is guessed to run for less than this is short. It may
/// backfill even if its time limit overlaps a promise.
inline constexpr Duration kShortRun = std::chrono::seconds(650);

/// A backfill reservation: resources that are set aside for a waiting job, from the earliest time
/// at which it could start. Later jobs may not start if they would delay it.
struct Promise {
  struct Replaced {
    JobNumber job{};
    PendingQueue::Position position;
  };

  PlannedJob holder;
  TimeSlot slot;
  Time first_start;  ///< The start time that the job got with its first promise.
  /// If the slot has no date, the claim on the timeline starts at this time instead.
  std::optional<Time> undated_claim_from;
  /// Set if the holder is a substitute for another job of its owner's. That job has moved back in
  /// the queue, and returns to this position if the promise is withdrawn.
  std::optional<Replaced> replaced;
  /// Whether it outlasts the pass that made it, as under the conservative policy.
  bool is_persistent = false;
  /// Whether the holder lacks a licence. Such promises are counted apart from those for cores.
  bool is_for_licence = false;
};

/// A job that had a promise in the last pass. Most promises are made anew in each pass, and this
/// record keeps a small change in fairshare from giving the promise to another job.
struct PreviousPromise {
  JobNumber ranked{};
  Time first_start;
};

/// Everything that the planner knows, with the operations that keep its parts consistent. It makes
/// no decisions: Pass chooses which operations to apply.
struct PlannerState {
  using Promises = std::list<Promise>;

  PlannerState(Policy rules, const std::vector<Reservation>& bookings, RunTimePredictor past);
  PlannerState(const PlannerState&) = delete;
  PlannerState& operator=(const PlannerState&) = delete;
  ~PlannerState() = default;

  void set_demand(Demand demand);
  /// Takes one of the entry's starts out of the pending queue, and the job's entries for other
  /// queues too.
  void take_start(JobNumber entry);
  /// Drops a run that still awaits its victims, and puts its job back in the pending queue.
  void cancel_start(const Run& run);
  /// Frees a run's resources, or passes them on to its first follower.
  void end_run(const Run& run);

  /// The entries of a job that waits in several queues, in the order in which it named those. For
  /// any other job there are none.
  [[nodiscard]] std::vector<JobNumber> entries_of(JobNumber job) const;
  /// Whether another entry of the same job has a promise. A job is promised room in one queue only.
  [[nodiscard]] bool is_promised_elsewhere(JobNumber entry) const;
  /// Keeps the job to one queue, until it sends a new demand.
  void end_choice(JobNumber job);

  void promise(Promise made);
  /// Adds the promise's claim to the timelines and the limit counters if `times` is 1, or removes
  /// it if `times` is -1.
  void apply_claim(const Promise& promise, int64_t times);
  /// Removes a promise and returns the next. A job that the holder replaced gets its position back,
  /// unless `is_starting` says that the holder is about to start.
  Promises::iterator withdraw(Promises::iterator promise, bool is_starting = false);
  template <class Test>
  void withdraw_if(const Test& test) {
    for (auto next = promises.begin(); next != promises.end();) {
      next = test(*next) ? withdraw(next) : std::next(next);
    }
  }
  void withdraw_all();

  /// How many cores the adaptive policy keeps free for jobs that are short or aged.
  [[nodiscard]] uint64_t spare_cores();
  /// Whether a job of this size must wait, because it is neither and would take some of those.
  [[nodiscard]] bool would_take_spare_cores(uint64_t cores, Duration guess, Time since);

  Policy policy;
  ClusterResources cluster;
  Associations associations;
  RunTimePredictor predictor;
  PendingQueue pending;
  RunTable runs;
  ChainTable chains;
  Promises promises;
  size_t licence_promises = 0;  ///< How many of `promises` are for a licence.
  std::vector<PreviousPromise> previous_promises;
  /// The demands of the jobs that may still start in any of several queues.
  std::unordered_map<JobNumber, Demand> choosing;
  /// Whether a job has given up a promise in one queue, in order to start in another.
  bool has_dropped_promise = false;
  Time now;
  /// When a reservation next begins or ends.
  Time calendar_changes = Time::min();
  /// Whether resources have come free earlier than planned, so that persistent promises may move
  /// up.
  bool has_freed_resources = false;
  uint64_t last_allocation = 0;

 private:
  /// Puts the job in the pending queue, or in a backlog if a soft limit on queued jobs is reached.
  void enqueue(Association& association, const Demand& demand);
  /// Takes the job out of the pending queue, and lets jobs from the backlogs take its place.
  void dequeue(JobNumber job);
  void update_own_entry(Demand demand);
  /// These entries count against no limit on queued jobs, so they exist only beside the job's own.
  void add_entries_elsewhere(JobNumber job);
  void erase_entries_elsewhere(JobNumber job);
  void withdraw_promises_of(JobNumber entry);
};

}  // namespace drover
