#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/model/policy/policy.hpp"
#include "core/model/policy/reservation.hpp"

namespace drover {

// What clients are shown of the policy at work.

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

/// The jobs in line, the best first. Those that a soft limit keeps out of it are missing.
struct Ranking {
  std::vector<RankedJob> jobs;
  DROVER_FIELDS(jobs)
};

struct ReservationView {
  Reservation reservation;
  std::vector<std::string> nodes;
  std::optional<Window> window;  ///< The present one, or the next.
  bool is_configured = false;    ///< In drover.toml, rather than by an operator's command.
  uint32_t jobs_in_the_way = 0;  ///< Running there, not let in, and perhaps not gone in time.
  // These two count waiting jobs, and only in the answer to the request that makes it.
  uint64_t jobs_blocked = 0;     ///< They cannot start on its nodes until it is over.
  uint64_t jobs_making_way = 0;  ///< They have no time limit, and may start there for now.
  DROVER_FIELDS(reservation, nodes, window, is_configured, jobs_in_the_way, jobs_blocked,
                jobs_making_way)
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
  double used = 0;  ///< Like `due`, a part of its parent's usage.
  double core_seconds = 0;
  double running_cores = 0;
  double points = 0;  ///< With those of the branches above it.
  DROVER_FIELDS(kind, name, level, due, used, core_seconds, running_cores, points)
};

/// Each branch is followed by its own.
struct FairshareTree {
  std::vector<FairshareBranch> branches;
  Duration half_life{};
  DROVER_FIELDS(branches, half_life)
};

/// The room that jobs of up to some time limit could have at once.
struct BackfillWindow {
  std::optional<Duration> time_limit;
  uint32_t nodes = 0;
  uint64_t cores = 0;
  uint64_t gpus = 0;
  Resources largest;  ///< On the node with the most cores.
  DROVER_FIELDS(time_limit, nodes, cores, gpus, largest)
  bool operator==(const BackfillWindow&) const = default;
};

struct BackfillWindows {
  std::vector<BackfillWindow> openings;  ///< The longest first.
  std::vector<std::string> caveats;      ///< What holds the caller's jobs back, whatever is free.
  DROVER_FIELDS(openings, caveats)
};

}  // namespace drover
