#pragma once

#include <memory>
#include <set>
#include <vector>

#include "core/model/status/job_status.hpp"
#include "core/protocol/messages/messages.hpp"
#include "planner/pass/decisions.hpp"

namespace drover {

struct PlannerState;
struct Run;

/// Decides which jobs start, on which nodes, and which are preempted. It owns every allocation.
///
/// The planner has no clock: each event takes the time at which it happens. Events only record what
/// has changed, and plan() makes the decisions, so a burst of events costs one pass.
/// docs/contributing/planner.md describes the design.
class Planner {
 public:
  /// Allocation ids begin with the server's epoch, so that they differ from those of restored jobs.
  /// `bookings` are the reservations that operators have made, beside those in the policy.
  Planner(Policy policy, Epoch epoch, std::vector<Reservation> bookings = {});
  Planner(Planner&& other) noexcept;
  Planner& operator=(Planner&& other) noexcept;
  ~Planner();

  /// Lets short jobs be launched ahead, as far as the policy allows. Forecasts and replays have no
  /// delay for that to hide, and leave it off.
  void allow_launching_ahead();
  /// The jobs that have an allocation in some chain, and so may be waiting on a node.
  [[nodiscard]] std::set<JobNumber> jobs_in_chains() const;

  /// Loads saved fairshare usage and run times. Call it before any job is restored.
  void load_history(const UsageHistory& history, Time now);
  /// Takes the journal's copies of budgets.
  void set_funds(const Funds& funds, Time now);
  /// Whether the journal is to be sent a FundsWanted now. Only one is on its way at a time.
  bool begin_settling();
  /// Takes over an attempt that began before this planner existed.
  void restore(const Demand& job, const JobStatus& attempt, Time now);

  /// Sets how many starts a job could use now, in place of its earlier demand. An array can use
  /// many. A demand for no starts takes the job out of the pending queue.
  void set_demand(Demand demand, Time now);
  /// Adds a node, or records a change in its state, size or properties.
  void update(const NodeAvailability& availability, Time now);
  /// Frees an allocation, or one node of it. An unknown allocation is ignored.
  void release(const Release& release, Time now);
  /// Records that a job's nodes have the order to suspend it, so its cores can go to its preemptor.
  void on_suspended(AllocationId allocation, Time now);
  /// Changes a running job's time limit. All promises are made anew, since they went by the old
  /// one.
  void retime(const TimeLimitChange& change, Time now);
  /// Allocates free resources for one start of the job now, beginning on `node` if one is named. It
  /// ignores priority, limits and promises, but not reservations.
  Result<Allocation> force_start(const Demand& job, const std::string& node, Time now);
  /// Adds another scheduler's jobs to fairshare usage and run times. Jobs that ended no later than
  /// those of an earlier import are skipped. Returns how many were added.
  uint64_t import_past_jobs(const std::vector<PastJob>& jobs, Time now);
  /// Builds the state again under a new policy. Jobs keep their allocations and the time that they
  /// have waited. Promises are made anew.
  void reconfigure(Policy policy, std::vector<Reservation> bookings, Time now);

  /// Makes one scheduling pass. An ordinary pass skips promises that could change no decision, such
  /// as when no core is free. A thorough pass makes them anyway, so that they can be explained.
  Decisions plan(Time now, bool is_thorough = false);

  /// Returns the usage and run times that have changed since the last call, for the journal to
  /// save.
  UsageHistory take_history();
  /// How many starts the job has in the pending queue.
  [[nodiscard]] uint32_t starts_wanted(JobNumber job) const;
  /// Picks the waiting jobs from which a forecast is to be made.
  [[nodiscard]] QueueSample sample_queue() const;
  /// Lists the queued jobs that a limit keeps from starting, in a time that follows their number.
  QueueSample list_blocked();
  [[nodiscard]] const Policy& policy() const;
  /// The reservations that operators have made.
  [[nodiscard]] const std::vector<Reservation>& bookings() const { return bookings_; }
  PlannerState& state() { return *state_; }

 private:
  /// Returns the run that the allocation follows, or null if it is no follower.
  Run* head_before(AllocationId follower);

  std::unique_ptr<PlannerState> state_;
  std::vector<Reservation> bookings_;
  /// The latest end of any imported job.
  std::optional<Time> imported_until_;
  bool has_imported_ = false;
  bool is_settling_ = false;
  bool may_launch_ahead_ = false;
};

}  // namespace drover
