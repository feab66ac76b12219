#pragma once

#include <vector>

#include "client/connection/client.hpp"
#include "client/options/job_options.hpp"

namespace drover::frontend {

/// The request that changes a submitted job by these options. It fetches the job, applies the
/// options to its specification, and keeps only the difference.
Result<Alteration> alteration_of(Client& client, const JobId& id,
                                 const std::vector<ChosenOption>& choices,
                                 const Submitter& submitter);

}  // namespace drover::frontend
