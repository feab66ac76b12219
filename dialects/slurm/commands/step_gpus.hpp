#pragma once

#include <cstdint>
#include <vector>

#include "dialects/common/options.hpp"
#include "dialects/slurm/commands/step.hpp"

// Divides a job's GPUs among the tasks of a step, so that each task sees only its own.

namespace drover::frontend::slurm {

bool is_gpu_option(const Option& option);

/// Fills in how many GPUs the job has on each node.
void count_gpus(std::vector<JobNode>& nodes);

/// Adds to `step` the GPUs that its options ask for or, without such options, the GPUs that the job
/// has for each task. Returns false if there are neither, in which case the tasks see all of the
/// job's GPUs.
Result<bool> read_gpu_options(const ParsedArguments& words, uint32_t nodes, TaskShape& step);

/// Tells the tasks that this process will start which GPUs each of them has. With an empty
/// `allocation`, they take the first ones on each node.
void assign_gpus(const TaskShape& step, const std::vector<uint32_t>& tasks,
                 const StepAllocation& allocation);

/// Runs in a task, and hides the GPUs that belong to other tasks.
Result<> hide_other_gpus(uint32_t task);

}  // namespace drover::frontend::slurm
