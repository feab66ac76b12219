#pragma once

#include "dialects/common/options.hpp"
#include "dialects/common/task_shape.hpp"

namespace drover::frontend::slurm {

/// Applies the option if it asks for resources, and returns whether it does.
Result<bool> apply_resource_option(const Option& option, TaskShape& shape);

/// Works out the numbers of nodes, tasks and GPUs that follow from several options together. Call
/// it once all of the `given` options have been applied.
Result<> derive_counts(TaskShape& shape, const ParsedArguments& given);

}  // namespace drover::frontend::slurm
