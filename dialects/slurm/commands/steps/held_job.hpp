#pragma once

#include <string>
#include <vector>

#include "client/steps/posix/job_access.hpp"
#include "client/submission/draft.hpp"
#include "dialects/common/options.hpp"

// The job that srun or salloc submits. It runs nothing but steps, and ends when the command does.
namespace drover::frontend::slurm {

/// `command` is srun or salloc, and `options` are those of sbatch.
Result<Draft> draft_held_job(std::string_view command, const std::vector<Option>& options,
                             const Submitter& submitter);

struct HeldJob {
  JobId id;
  steps::JobAccess access;
  os::MessageSocket coordinator;
  steps::JobDescription description;  ///< With the job's environment.
};

/// Submits the job, and waits for it to start. Of the `words`, --immediate and --quiet count.
Result<HeldJob> hold_job(Draft draft, const Submitter& submitter, const ParsedArguments& words);

/// Ends the job, unless it has ended by itself. Returns the exit code for the command, and says why
/// if that is not `exit_code`.
int release_job(HeldJob& job, int exit_code);

}  // namespace drover::frontend::slurm
