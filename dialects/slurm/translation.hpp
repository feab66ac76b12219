#pragma once

#include <vector>

#include "dialects/common/drafting.hpp"
#include "dialects/slurm/directives.hpp"
#include "dialects/slurm/options.hpp"

namespace drover::frontend::slurm {

/// Turns a script and sbatch's options into a job that behaves as it would under Slurm. A later
/// option wins over an earlier one.
Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust);

}  // namespace drover::frontend::slurm
