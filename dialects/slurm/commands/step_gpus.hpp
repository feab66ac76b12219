#pragma once

#include <cstdint>
#include <vector>

#include "dialects/common/options.hpp"
#include "dialects/slurm/commands/step.hpp"

// How the tasks of a step come to see only their own GPUs.

namespace drover::cli::slurm {

bool is_gpu_option(const Option& option);

/// Fills in how many GPUs the job has on each node.
void count_gpus(std::vector<JobNode>& nodes);

/// Puts the GPUs that a step asks for, or else those that its job has for each task, in its shape.
/// Returns false if there are neither, so that its tasks see all of the job's.
Result<bool> read_gpu_options(const ParsedArguments& words, uint32_t nodes, TaskShape& step);

/// Tells the tasks that this process will start which GPUs each has. With an empty `allocation`
/// they have the first ones.
void assign_gpus(const TaskShape& step, const std::vector<uint32_t>& tasks,
                 const StepAllocation& allocation);

/// In a task, hides the GPUs that are not its own.
Result<> hide_other_gpus(uint32_t task);

}  // namespace drover::cli::slurm
