#pragma once

#include "dialects/common/options.hpp"
#include "dialects/common/task_shape.hpp"

namespace drover::frontend::slurm {

/// Applies the option if it asks for resources, and returns whether it does.
Result<bool> apply_resource_option(const Option& option, TaskShape& shape);

}  // namespace drover::frontend::slurm
