#pragma once

#include "client/connection/client.hpp"
#include "client/options/job_options.hpp"

namespace drover::frontend {

// What is made of a job that has been submitted before.

/// The changes for a retry, from options that set a part of the request. Each may have a factor
/// such as "2x" in place of an amount.
Result<std::vector<RequestChange>> request_changes_of(const std::vector<ChosenOption>& choices);

/// The text of the job's script or, if it has none, its command as a shell would take it.
Result<std::string> script_of_job(Client& client, const JobView& job);

/// Whether resubmission_of() can apply the option.
bool suits_resubmission(const JobOption& option);

/// The request for a new job that is like an earlier one, with its script, environment and rows,
/// and with these options on top. It has none of the earlier one's hold, times and dependencies.
Result<Submit> resubmission_of(Client& client, const JobRange& range,
                               const std::vector<ChosenOption>& choices,
                               const Submitter& submitter);

}  // namespace drover::frontend
