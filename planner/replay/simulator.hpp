#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "planner/planner.hpp"

namespace drover {

/// Plays the jobs' and the nodes' side for a planner, in simulated time. Jobs obey orders at once.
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
    /// How long the attempt runs if it is left alone, which may be kNoTimeLimit.
    std::function<Duration(const Decisions::Start&)> on_start;
    std::function<void(const Ending&)> on_end;
    bool reports_run_times = false;  ///< Whether the planner learns from the run times.
  };

  Simulator(Planner& planner, Callbacks callbacks)
      : planner_(&planner), callbacks_(std::move(callbacks)) {}

  /// An attempt that the planner has restored, and that will run to its limit or, if it may, on.
  void add(JobNumber job, const JobStatus& attempt, std::optional<Duration> extended_limit,
           Time now);
  [[nodiscard]] Time next_event() const;
  /// Ends the attempts that are due.
  void finish(Time now);
  /// Makes passes until one leaves nothing to happen at this time.
  void plan(Time now, bool is_thorough = false);

 private:
  using Ends = std::set<std::pair<Time, AllocationId>>;
  struct Attempt {
    JobNumber job{};
    Duration limit{};
    Duration length{};
    Duration ran{};             ///< Before `since`.
    std::optional<Time> since;  ///< Absent while it is suspended.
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
