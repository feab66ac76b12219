// The messages to the dependency tracker.
#pragma once

#include <variant>
#include <vector>

#include "core/protocol/messages/common.hpp"

namespace drover {

/// These committed jobs wait for a dependency or a start time.
struct WaitingJobs {
  std::vector<JobNumber> jobs;
  DROVER_FIELDS(jobs)
};

struct CommittedEvents {
  std::vector<Event> events;
  DROVER_FIELDS(events)
};

/// A job has a new start time.
struct NewStartTime {
  JobNumber job{};
  Time due;
  DROVER_FIELDS(job, due)
};

/// These jobs, or some of their members, had ended and are live again.
struct JobsRevived {
  std::vector<JobNumber> jobs;
  DROVER_FIELDS(jobs)
};

using DependencyMessage =
    std::variant<WaitingJobs, NewStartTime, CommittedEvents, Tick, JobsRevived>;

}  // namespace drover
