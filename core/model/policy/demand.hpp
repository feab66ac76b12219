#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"
#include "core/model/common/credentials.hpp"
#include "core/model/common/resources.hpp"

namespace drover {

// What the planner is told about jobs, and what it remembers of them after they have ended.

inline constexpr Duration kNoTimeLimit = Duration::max();

/// Everything that the planner uses to tell apart jobs with the same credentials, except for their
/// age.
struct Needs {
  Footprint footprint;
  Duration time_limit = kNoTimeLimit;
  int32_t own_priority = 0;  ///< Its priority among its owner's other jobs.
  int64_t boost = 0;
  Time deadline = kNever;
  std::string reservation;  ///< If this is set, the job may run only in that reservation.
  bool is_rerunnable = true;
  bool may_extend = false;
  DROVER_FIELDS(footprint, time_limit, own_priority, boost, deadline, reservation, is_rerunnable,
                may_extend)
  auto operator<=>(const Needs&) const = default;
};

/// What a job would ask for in another of the queues that it named.
struct DemandElsewhere {
  uint32_t position = 0;  ///< The queue's place in the job's list.
  Credentials who;
  Needs needs;
  DROVER_FIELDS(position, who, needs)
  bool operator==(const DemandElsewhere&) const = default;
};

/// Tells the planner that a job could use `starts` allocations now. An array may want more than
/// one. It replaces the job's earlier demand.
struct Demand {
  JobNumber job{};
  Credentials who;
  Needs needs;
  Time since;
  uint32_t starts = 0;
  /// If the job can start sooner in one of these, it is offered one allocation there instead.
  std::vector<DemandElsewhere> elsewhere;
  uint32_t position = 0;  ///< The place of its present queue among those.
  DROVER_FIELDS(job, who, needs, since, starts, elsewhere, position)
};

/// A queued job that is part of a sample of the queue.
struct SampledJob {
  JobNumber job{};
  uint32_t weight = 1;  ///< The number of jobs that it stands for, itself included.
  /// A job that stands for others comes with its demand. Such jobs are scattered over the store, so
  /// reading them there would take most of a forecast's time.
  std::optional<Demand> demand;
  DROVER_FIELDS(job, weight, demand)
};

/// The jobs at the front of the queue, and a few that stand for all the rest.
struct QueueSample {
  std::vector<SampledJob> jobs;  ///< In the order of their numbers.
  bool is_whole_queue = false;
  DROVER_FIELDS(jobs, is_whole_queue)
};

/// The fairshare usage of one set of credentials as of the time `at`. Older usage counts for less.
struct UsageRecord {
  Credentials who;
  double core_seconds = 0;
  Time at;
  DROVER_FIELDS(who, core_seconds, at)
};

/// How long a user's jobs have run lately. Slot 0 covers all of them, and each other slot covers
/// the jobs of one size and time limit.
struct RunRecord {
  std::string user;
  uint32_t slot = 0;
  uint64_t cores = 0;
  Duration time_limit{};
  double mean_log_seconds = 0;
  DROVER_FIELDS(user, slot, cores, time_limit, mean_log_seconds)
};

/// What the planner knows that cannot be derived from the records of live jobs. A usage of zero
/// means that the record can be forgotten.
struct UsageHistory {
  std::vector<UsageRecord> usage;
  std::vector<RunRecord> runs;
  /// The latest end among the jobs that were imported from another scheduler.
  std::optional<Time> recounted_until;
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
