#pragma once

#include "dialects/common/shape.hpp"
#include "dialects/common/words.hpp"

namespace drover::cli::slurm {

/// Returns whether the option is one that asks for resources.
Result<bool> apply_resource_option(const Option& option, Shape& shape);

}  // namespace drover::cli::slurm
