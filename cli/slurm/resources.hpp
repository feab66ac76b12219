#pragma once

#include "cli/dialect/shape.hpp"
#include "cli/dialect/words.hpp"

namespace drover::cli::slurm {

/// Returns whether the option is one that asks for resources.
Result<bool> apply_resource_option(const Option& option, Shape& shape);

}  // namespace drover::cli::slurm
