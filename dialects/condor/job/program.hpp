#pragma once

#include "client/submission/draft.hpp"
#include "dialects/condor/job/job_commands.hpp"

namespace drover::frontend::condor {

/// Reads what the job runs and in which universe, with its folder and its files.
Result<> read_program(JobCommands& commands, Draft& draft);

}  // namespace drover::frontend::condor
