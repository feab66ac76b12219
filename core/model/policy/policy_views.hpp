#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/model/policy/policy.hpp"
#include "core/model/policy/reservation.hpp"

namespace drover {

// The responses that show clients how the policy is being applied.

struct PriorityPart {
  std::string name;
  double points = 0;
  DROVER_FIELDS(name, points)
};

struct RankedJob {
  JobNumber job{};
  std::vector<PriorityPart> priority;
  bool is_at_limit = false;
  DROVER_FIELDS(job, priority, is_at_limit)
};

/// The queued jobs, with the highest priority first. Jobs that a soft limit keeps out of the
/// planner's queue are missing.
struct Ranking {
  std::vector<RankedJob> jobs;
  DROVER_FIELDS(jobs)
};

struct ReservationView {
  Reservation reservation;
  std::vector<std::string> nodes;
  std::optional<Window> window;  ///< The current window, or else the next one.
  /// It comes from drover.toml, rather than from an operator's command.
  bool is_configured = false;
  /// Jobs that are running on its nodes, are not admitted by it, and may not end before it begins.
  uint32_t jobs_in_the_way = 0;
  // The next two count waiting jobs. They are set only in the response to the request that makes
  // the reservation.
  uint64_t jobs_blocked = 0;  ///< Jobs that cannot start on its nodes until it is over.
  /// Jobs that have no time limit, and may start on its nodes for now.
  uint64_t jobs_making_way = 0;
  bool is_estimate = false;     ///< Those two were counted in a sample of the jobs.
  std::vector<Window> windows;  ///< All of those that begin within a month.
  DROVER_FIELDS(reservation, nodes, window, is_configured, jobs_in_the_way, jobs_blocked,
                jobs_making_way, is_estimate, windows)
};

struct Reservations {
  std::vector<ReservationView> reservations;
  DROVER_FIELDS(reservations)
};

/// One branch of the fairshare tree.
struct FairshareBranch {
  Credential kind = Credential::user;
  std::string name;
  uint32_t level = 0;
  ShareTarget due;
  double used = 0;  ///< Like `due`, this is a fraction of its parent's usage.
  double core_seconds = 0;
  double running_cores = 0;
  double points = 0;  ///< Its priority points, including those of the branches above it.
  /// What `used` also counts: a charge for the cores that run or are promised.
  double advance_core_seconds = 0;
  DROVER_FIELDS(kind, name, level, due, used, core_seconds, running_cores, points,
                advance_core_seconds)
};

/// The fairshare tree as a list, in which each branch is followed by its children.
struct FairshareTree {
  std::vector<FairshareBranch> branches;
  Duration half_life{};
  std::vector<FairshareBranch> unused_accounts;  ///< They have no branch until they have a job.
  DROVER_FIELDS(branches, half_life, unused_accounts)
};

/// The resources that jobs could get at once if their time limit is at most `time_limit`.
struct BackfillWindow {
  std::optional<Duration> time_limit;
  uint32_t nodes = 0;
  uint64_t cores = 0;
  uint64_t gpus = 0;
  Resources largest;  ///< What is free on the node that has the most free cores.
  DROVER_FIELDS(time_limit, nodes, cores, gpus, largest)
  bool operator==(const BackfillWindow&) const = default;
};

struct BackfillWindows {
  std::vector<BackfillWindow> openings;  ///< The longest comes first.
  /// Reasons why the caller's jobs would not start even though resources are free.
  std::vector<std::string> caveats;
  DROVER_FIELDS(openings, caveats)
};

}  // namespace drover
