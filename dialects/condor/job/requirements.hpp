#pragma once

#include "client/submission/draft.hpp"
#include "dialects/condor/job/job_commands.hpp"

namespace drover::frontend::condor {

/// Turns `requirements`, and the commands that choose GPUs, into constraints on the job's node.
Result<> read_requirements(JobCommands& commands, Draft& draft);

/// Keeps the job to this host's kind of processor, for which its program was presumably built,
/// unless the file or the caller has chosen one.
Result<> pin_architecture(JobCommands& commands, Draft& draft);

}  // namespace drover::frontend::condor
