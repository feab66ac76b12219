#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"
#include "core/model/common/resources.hpp"
#include "core/model/policy/policy.hpp"

namespace drover {

// What the planner is told of jobs, and what it keeps of them once they have gone.

inline constexpr Duration kNoTimeLimit = Duration::max();

/// All that sets a job apart from others in the same name, but for its age.
struct Needs {
  Footprint footprint;
  Duration time_limit = kNoTimeLimit;
  int32_t own_priority = 0;  ///< Among its owner's jobs.
  int64_t boost = 0;
  Time deadline = kNever;
  std::string reservation;  ///< The only one in which it may run.
  bool is_rerunnable = true;
  bool may_extend = false;
  DROVER_FIELDS(footprint, time_limit, own_priority, boost, deadline, reservation, is_rerunnable,
                may_extend)
  auto operator<=>(const Needs&) const = default;
};

/// A job could use `starts` allocations now. It replaces the job's earlier demand.
struct Demand {
  JobNumber job{};
  Credentials who;
  Needs needs;
  Time since;
  uint32_t starts = 0;
  DROVER_FIELDS(job, who, needs, since, starts)
};

/// What was used in one name until `at`, with older use counting for less.
struct UsageRecord {
  Credentials who;
  double core_seconds = 0;
  Time at;
  DROVER_FIELDS(who, core_seconds, at)
};

/// How long a user's jobs have run lately: all of them in slot 0, else those of one size and limit.
struct RunRecord {
  std::string user;
  uint32_t slot = 0;
  uint64_t cores = 0;
  Duration time_limit{};
  double mean_log_seconds = 0;
  DROVER_FIELDS(user, slot, cores, time_limit, mean_log_seconds)
};

/// What the planner knows that no live job's record tells. Usage of zero is forgotten.
struct UsageHistory {
  std::vector<UsageRecord> usage;
  std::vector<RunRecord> runs;
  std::optional<Time> recounted_until;  ///< The latest end among jobs of another scheduler.
  DROVER_FIELDS(usage, runs, recounted_until)
};

/// A job that ran under another scheduler.
struct PastJob {
  Credentials who;
  uint32_t cores = 0;
  Duration time_limit = kNoTimeLimit;
  Duration ran{};
  Time ended;
  uint32_t gpus = 0;
  std::optional<Duration> waited;
  bool has_failed = false;
  DROVER_FIELDS(who, cores, time_limit, ran, ended, gpus, waited, has_failed)
};

}  // namespace drover
