#pragma once

#include <string_view>
#include <vector>

#include "client/submission/dialect.hpp"
#include "dialects/common/options.hpp"

namespace drover::frontend::slurm {

inline constexpr std::string_view kPrefix = "#SBATCH";

/// The options in a script's #SBATCH lines.
Result<std::vector<Option>> options_of_lines(const std::vector<Directive>& lines,
                                             Warnings& warnings);

/// Slurm's sbatch also reads a script's #BSUB lines or, failing those, its #PBS lines. It knows a
/// few of their options, and these win over the #SBATCH lines. This returns them as options of its
/// own.
Result<std::vector<Option>> options_of_foreign_lines(const Script& script, Warnings& warnings);

}  // namespace drover::frontend::slurm
