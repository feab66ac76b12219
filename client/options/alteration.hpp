#pragma once

#include <vector>

#include "client/options/job_options.hpp"
#include "core/protocol/requests/job_requests.hpp"

namespace drover::frontend {

/// The request that changes a submitted job by these options. It applies them to the job's
/// specification, and keeps only the difference.
Result<Alteration> alteration_of(const JobView& job, const std::vector<ChosenOption>& choices,
                                 const Submitter& submitter);

}  // namespace drover::frontend
