#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/submission/draft.hpp"
#include "dialects/common/options.hpp"

namespace drover::frontend::slurm {

/// The options that sbatch, srun and salloc have in common, together with the command's `own`. One
/// of its own replaces a common one of the same name, and takes that one's letter away.
std::vector<OptionSpec> common_options_with(std::span<const OptionSpec> own);
/// Parses sbatch's options. On the command line, where `place` is empty, the first operand ends
/// them.
Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place);

/// The option of sbatch that has this long name, as if it had been given at `place`.
Option make_option(std::string_view name, std::string text, std::string place);
/// Drops each option that a later one replaces.
std::vector<Option> without_replaced(const std::vector<Option>& options);

/// The options that SBATCH_ variables give. They win over directives, and the command line wins
/// over them.
std::vector<Option> options_from_variables(const Submitter& submitter);

}  // namespace drover::frontend::slurm
