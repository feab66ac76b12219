#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/model/history/summary.hpp"
#include "core/protocol/requests/job_requests.hpp"

namespace drover {

// The requests that the server carries out on a whole selection of jobs.

/// Names a job, an array, a member, or some of an array's members.
struct JobRange {
  JobId id;
  std::optional<IndexSet> members;
  DROVER_FIELDS(id, members)

  [[nodiscard]] bool contains(MemberIndex index) const {
    return id.index.value_or(index) == index && (!members || members->contains(index));
  }
};

/// The jobs and members that meet the filter, among those that are named if any are. The filter's
/// states and reasons apply to each member of an array.
struct JobSelection {
  std::vector<JobRange> named;
  ListJobs filter;  ///< Its `ids` are not used.
  DROVER_FIELDS(named, filter)
};

/// Whether a job or member meets a selection's conditions on its state and on why it ended.
inline bool meets(const JobStatus& status, StateSet states, const std::vector<Reason>& reasons) {
  return states.contains(status.state) &&
         (reasons.empty() ||
          (has_ended(status.state) && std::ranges::count(reasons, status.outcome.reason) > 0));
}

/// A new value for one part of a job's request.
struct RequestChange {
  std::string resource;          ///< Cores, memory, GPUs with or without a type, or kTimeLimit.
  uint64_t value = 0;            ///< The amount on each node, or milliseconds.
  std::optional<double> factor;  ///< If it is set, the job's present value is multiplied by it.
  DROVER_FIELDS(resource, value, factor)
};

/// Runs the selected jobs and members again, under their own ids, and brings back those that were
/// skipped because of them. All of that takes effect in one commit. Unless the filter names states
/// or reasons, it takes those that failed.
struct Retry {
  JobSelection selection;
  std::vector<RequestChange> changes;  ///< They apply only to the selected ones.
  bool holds = false;
  DROVER_FIELDS(selection, changes, holds)
};

/// Each member of an array counts as one.
struct Retried {
  uint64_t retried = 0;
  uint64_t restored = 0;  ///< Those that had been skipped.
  DROVER_FIELDS(retried, restored)
};

struct Summarise {
  JobSelection selection;
  DROVER_FIELDS(selection)
};

}  // namespace drover
