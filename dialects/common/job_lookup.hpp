#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/submission/draft.hpp"
#include "core/protocol/requests/job_requests.hpp"

// Slurm, LSF and Grid Engine let a job depend on others by name. The server knows only numbers, so
// the names are looked up at submission.
namespace drover::frontend {

/// Narrows a query to the names that a shell pattern could match.
void select_names(ListJobs& query, const std::string& pattern);

/// The submitter's own jobs whose names match a shell pattern, in the order of their numbers. The
/// list is empty if the server may not be asked, as in a dry run.
Result<std::vector<JobView>> own_jobs_named(const std::string& pattern, bool with_ended,
                                            const Submitter& submitter,
                                            StateSet states = kAllStates);

/// Drops the jobs that are too old for a dependency on their name to mean them. What stays is every
/// live job, the latest job of all, and the latest of each name if it ended within the last hour.
void keep_dependency_targets(std::vector<JobView>& jobs, Time now);

}  // namespace drover::frontend
