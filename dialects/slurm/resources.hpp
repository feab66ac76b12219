#pragma once

#include "dialects/common/options.hpp"
#include "dialects/common/task_shape.hpp"

namespace drover::cli::slurm {

/// Returns whether the option is one that asks for resources.
Result<bool> apply_resource_option(const Option& option, TaskShape& shape);

}  // namespace drover::cli::slurm
