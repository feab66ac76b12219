#pragma once

#include <optional>
#include <unordered_map>

#include "planner/planner.hpp"
#include "planner/replay/simulator.hpp"

namespace drover {

/// Runs a private planner into the future, with no new arrivals and every job using all its time.
class Forecast {
 public:
  enum class WhyUnknown : uint8_t { none, no_end_in_sight, too_far_ahead };
  struct Start {
    std::optional<Time> time;
    WhyUnknown why_unknown = WhyUnknown::none;
  };

  struct PlannedStart {
    JobNumber job{};
    Allocation allocation;
    Time start;
  };

  /// The planner has its nodes and its experience, and no jobs.
  Forecast(Planner planner, Time now);
  Forecast(const Forecast&) = delete;
  Forecast& operator=(const Forecast&) = delete;
  ~Forecast() = default;

  void add_queued(const Demand& demand, const JobStatus& status);
  void add_running(const Demand& demand, const JobStatus& attempt,
                   std::optional<Duration> extended_limit);
  /// One job that becomes eligible later.
  void add_arrival(const Demand& demand) { arrival_ = demand; }

  /// Makes the pass that is due now. Returns whether the job starts in it, after `members_ahead` of
  /// its own members.
  bool begin(JobNumber job, uint64_t members_ahead);
  /// As it stands after begin().
  Planner& planner() { return planner_; }
  /// When that job starts. Uses the forecast up.
  Start run();
  /// In place of those: the starts until then, up to about `most`.
  std::vector<PlannedStart> starts_until(Time until, size_t most);

 private:
  struct Known {
    Demand demand;
    int64_t backlog = 0;  ///< Members that wait behind their array's running limit.
  };

  Duration on_start(const Decisions::Start& start);
  void on_end(const Simulator::Ending& ending);

  Planner planner_;
  Simulator simulator_;
  Time now_;
  std::optional<Demand> arrival_;
  std::unordered_map<JobNumber, Known> known_;  ///< Those that may want to start again.
  JobNumber watched_{};
  uint64_t starts_awaited_ = 0;
  size_t starts_ = 0;
  std::optional<std::vector<PlannedStart>> planned_starts_;
};

}  // namespace drover
