#pragma once

#include <cstdint>
#include <string>

#include "core/model/status/dependency_status.hpp"

namespace drover {

/// A change in a job's state or in its DependencyStatus. The journal numbers events in the order of
/// their commits.
struct Event {
  JobId job;
  Time time;
  State state = State::queued;
  Reason reason = Reason::none;
  uint32_t attempts = 0;
  DependencyStatus dependency_status;
  std::string note;  ///< Describes a change to the job's definition or to its place in the queue.
  DROVER_FIELDS(job, time, state, reason, attempts, dependency_status, note)
};

inline Event event_of(const JobId& id, const JobStatus& status, Time now) {
  return {
      id, now, status.state, status.outcome.reason, status.attempts, dependency_status_of(status)};
}

}  // namespace drover
