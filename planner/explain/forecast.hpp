#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "planner/planner.hpp"
#include "planner/replay/simulator.hpp"

namespace drover {

/// Predicts when jobs will start, by running a private planner into the future. It assumes that no
/// new jobs arrive, and that every job runs to its time limit.
class Forecast {
 public:
  struct Start {
    std::optional<Time> time;
    std::string_view why_unknown;  ///< Why there is no time, in words.
    bool is_estimate = false;
  };

  struct PlannedStart {
    JobNumber job{};
    Allocation allocation;
    Time start;
    std::string other_queue;
  };

  struct PlannedStarts {
    std::vector<PlannedStart> starts;
    bool has_met_stand_in = false;
  };

  /// The planner must have its nodes and its usage history, and no jobs yet.
  Forecast(Planner planner, Time now);
  Forecast(const Forecast&) = delete;
  Forecast& operator=(const Forecast&) = delete;
  ~Forecast() = default;

  /// A job with a `weight` above 1 stands for that many jobs like it.
  void add_queued(Demand demand, const JobStatus& status, uint32_t weight = 1);
  void add_running(const Demand& demand, const JobStatus& attempt,
                   std::optional<Duration> extended_limit);
  /// Adds a job that becomes eligible later, at its `since`. There can be only one.
  void add_arrival(const Demand& demand) { arrival_ = demand; }

  /// Makes the pass that is due now, and chooses the job to watch. Returns whether the job starts
  /// in that pass. For an array member, `members_ahead` other members must start first.
  bool begin(JobNumber job, uint64_t members_ahead);
  /// After begin(), the planner has made a thorough pass and can be asked for explanations.
  Planner& planner() { return planner_; }
  /// Runs on until the watched job starts or, if that is far off, until its progress shows about
  /// when it will. The forecast cannot be used again afterwards.
  Start run();
  /// The watched job's start, once it has had one.
  [[nodiscard]] const PlannedStart& watched_start() const { return watched_start_; }
  /// Returns the starts up to `until`. It stops after about `most`, and before the first job that
  /// stands for others. Call it instead of begin() and run().
  PlannedStarts starts_until(Time until, size_t most);

 private:
  struct Known {
    Demand demand;
    int64_t backlog = 0;  ///< Members that wait behind their array's running limit.
  };

  /// How many starts were still to come at some time, up to and including the watched job's.
  struct Progress {
    Time time;
    uint64_t starts_left = 0;
    size_t starts_made = 0;
  };

  /// Returns nothing if the watched job is not in the pending queue.
  std::optional<Progress> progress();
  Start extrapolate(const std::optional<Progress>& earlier);
  /// Keeps a job that has started to that start's queue. If it had to move, the rest of its array
  /// asks again there.
  void settle_queue(Demand& demand, const std::string& other_queue);
  [[nodiscard]] Time next_event();
  void plan(bool is_thorough);
  Duration on_start(const Decisions::Start& start);
  void on_end(const Simulator::Ending& ending);

  Planner planner_;
  Simulator simulator_;
  Time now_;
  std::optional<Demand> arrival_;
  /// The nodes that are asleep, by the times at which they could be up.
  std::multimap<Time, NodeRecord> sleepers_;
  /// The jobs that may ask for another start: running jobs, which may be requeued, and arrays.
  std::unordered_map<JobNumber, Known> known_;
  JobNumber watched_{};
  PlannedStart watched_start_;
  uint64_t starts_awaited_ = 0;
  size_t starts_ = 0;
  bool has_new_demand_ = false;
  std::unordered_set<JobNumber> stand_ins_;
  std::optional<PlannedStarts> planned_starts_;
};

}  // namespace drover
