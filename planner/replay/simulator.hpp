#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "planner/planner.hpp"

namespace drover {

/// Stands in for the jobs and nodes around a planner, in simulated time. It ends the jobs that the
/// planner starts, and obeys preemption orders at once. Forecasts and `drover sim` both use it.
class Simulator {
 public:
  struct Ending {
    JobNumber job{};
    Duration ran{};
    Duration time_limit{};
    Eviction eviction = Eviction::none;
    uint32_t suspensions = 0;

    [[nodiscard]] bool is_requeued() const {
      return PreemptionRequest{.eviction = eviction}.requeues();
    }
  };
  struct Callbacks {
    /// Returns how long the attempt runs unless it is preempted, which may be kNoTimeLimit.
    std::function<Duration(const Decisions::Start&)> on_start;
    std::function<void(const Ending&)> on_end;
    bool reports_run_times = false;  ///< Whether the planner learns from the run times.
  };

  Simulator(Planner& planner, Callbacks callbacks)
      : planner_(&planner), callbacks_(std::move(callbacks)) {}

  /// Adds an attempt that the planner has restored. It runs to its time limit, or to
  /// `extended_limit` if it may run overtime.
  void add(JobNumber job, const JobStatus& attempt, std::optional<Duration> extended_limit,
           Time now);
  [[nodiscard]] Time next_event() const;
  /// Ends the attempts that are due.
  void finish(Time now);
  /// Makes passes until nothing more happens at this time.
  void plan(Time now, bool is_thorough = false);

 private:
  using Ends = std::set<std::pair<Time, AllocationId>>;
  struct Attempt {
    JobNumber job{};
    Duration limit{};
    Duration length{};
    Duration ran{};             ///< How long it had run before `since`.
    std::optional<Time> since;  ///< When it started or resumed. Absent while it is suspended.
    Eviction eviction = Eviction::none;
    uint32_t suspensions = 0;

    [[nodiscard]] Time end() const;
  };

  void schedule(AllocationId id, const Attempt& attempt);
  void obey(const Decisions::Order& order, Time now);

  Planner* planner_;
  Callbacks callbacks_;
  std::unordered_map<AllocationId, Attempt> attempts_;
  Ends ends_;
  Time wake_ = kNever;
};

}  // namespace drover
