#pragma once

#include "client/submission/draft.hpp"
#include "dialects/condor/job/job_commands.hpp"

namespace drover::frontend::condor {

/// Reads what the job runs and in which universe, with its folder and its files. With
/// `files_may_come`, those need not exist yet.
Result<> read_program(JobCommands& commands, Draft& draft, bool files_may_come);

}  // namespace drover::frontend::condor
