#pragma once

#include "client/connection/client.hpp"
#include "client/submission/draft.hpp"

namespace drover::frontend::slurm {

/// Does what --test-only asks for: the server checks the job, and this reports when it would start.
Result<> report_expected_start(Client& client, Draft draft, const Submitter& submitter);

}  // namespace drover::frontend::slurm
