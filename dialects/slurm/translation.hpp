#pragma once

#include "dialects/common/drafting.hpp"

namespace drover::frontend::slurm {

inline constexpr std::string_view kPrefix = "#SBATCH";

/// The options that sbatch and srun have in common, followed by the command's `own`.
std::vector<OptionSpec> common_options_with(std::span<const OptionSpec> own);
/// Parses sbatch's options. On the command line, where `place` is empty, the first operand ends
/// them.
Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place);

/// Turns a script and sbatch's options into a job that behaves as it would under Slurm. A later
/// option wins over an earlier one.
Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust);

}  // namespace drover::frontend::slurm
