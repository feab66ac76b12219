#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "planner/planner.hpp"

namespace drover {

/// Runs a private planner into the future, with no new arrivals and every job using all its time.
class Forecast {
 public:
  enum class Doubt : uint8_t { none, no_end_in_sight, too_far_ahead };
  struct Start {
    std::optional<Time> time;
    Doubt doubt = Doubt::none;
  };

  Forecast(const Policy& policy, const std::vector<NodeRecord>& nodes);

  void add_queued(const JobDefinition& definition, const JobStatus& status);
  void add_running(const JobDefinition& definition, const JobStatus& status);
  /// One job that becomes eligible later.
  void add_arrival(const Demand& demand, Time when) { arrival_ = {demand, when}; }

  /// Queued jobs and members that outrank this job. Ask before start_of().
  [[nodiscard]] uint64_t jobs_ahead_of(const Demand& demand) const;

  /// When the job starts, after `members_ahead` of its own members. Uses the forecast up.
  Start start_of(JobNumber job, uint64_t members_ahead, Time now);

 private:
  /// Members that wait behind their array's running limit.
  struct Backlog {
    Demand demand;
    int64_t members = 0;
  };

  void finish(JobNumber job, AllocationId allocation);

  Planner planner_;
  std::optional<std::pair<Demand, Time>> arrival_;
  std::vector<std::pair<Rank, int64_t>> queued_;
  std::unordered_map<JobNumber, Backlog> backlogs_;
  std::multimap<Time, std::pair<JobNumber, AllocationId>> ends_;
};

}  // namespace drover
