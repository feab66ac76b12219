#pragma once

#include "client/submission/draft.hpp"
#include "dialects/condor/job/job_commands.hpp"

namespace drover::frontend::condor {

/// Gives the job its variables, its limits, and the files that describe it and its machine. The
/// draft must have its folder and its resources already.
Result<> read_environment(JobCommands& commands, Draft& draft);

}  // namespace drover::frontend::condor
