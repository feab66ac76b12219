#pragma once

#include <string>

#include "core/model/status/job_status.hpp"

// Describes outcomes in plain words. The first two functions continue a sentence that starts like
// "Job 12 ...".
namespace drover {

/// Returns text such as "exited with code 3".
std::string describe(const Outcome& outcome);

/// Returns text such as "succeeded" or "failed: it exited with code 3".
std::string describe_end(const JobStatus& status);

/// Returns text such as "2 running, 5 queued".
std::string describe(const StateCounts& counts);

/// If some output could not be delivered, says where it is and how to get it.
std::optional<std::string> describe_undelivered(const JobId& id, const JobStatus& status);

}  // namespace drover
