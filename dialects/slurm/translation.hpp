#pragma once

#include "dialects/common/drafting.hpp"

namespace drover::cli::slurm {

inline constexpr std::string_view kPrefix = "#SBATCH";

/// Those that sbatch and srun have in common, and then `own`.
std::vector<Spelling> spellings_with(std::span<const Spelling> own);
/// sbatch's options, up to the first operand.
Result<Words> read_directive(const Arguments& words, const std::string& place);

/// Turns a script and sbatch's options, in rising order of precedence, into a job that behaves as
/// it would under Slurm.
Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const Overrule& overrule);

}  // namespace drover::cli::slurm
