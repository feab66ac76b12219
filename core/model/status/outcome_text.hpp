#pragma once

#include <string>

#include "core/model/status/job_status.hpp"

// Outcomes in plain words. The first two continue a sentence such as "Job 12 ...".
namespace drover {

/// "exited with code 3".
std::string describe(const Outcome& outcome);

/// "succeeded", or "failed: it exited with code 3".
std::string describe_end(const JobStatus& status);

/// "2 running, 5 queued".
std::string describe(const StateCounts& counts);

/// Where output that could not be delivered is, and how to get it.
std::optional<std::string> describe_undelivered(const JobId& id, const JobStatus& status);

}  // namespace drover
