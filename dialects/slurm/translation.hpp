#pragma once

#include "dialects/common/drafting.hpp"

namespace drover::cli::slurm {

inline constexpr std::string_view kPrefix = "#SBATCH";

/// Those that sbatch and srun have in common, and then `own`.
std::vector<OptionSpec> common_options_with(std::span<const OptionSpec> own);
/// sbatch's options, up to the first operand.
Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place);

/// Turns a script and sbatch's options, in rising order of precedence, into a job that behaves as
/// it would under Slurm.
Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust);

}  // namespace drover::cli::slurm
