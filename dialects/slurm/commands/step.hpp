#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dialects/common/task_shape.hpp"
#include "os/files.hpp"

// Places the tasks of a step, which is one run of srun, on the nodes of its job.

namespace drover::frontend::slurm {

/// What the job has on one of its nodes.
struct JobNode {
  std::string name;
  uint32_t cores = 0;
  uint32_t slots = 0;
  uint32_t gpus = 0;
};

/// The number in an environment variable, if it is set and holds one.
std::optional<uint32_t> number_in(const char* variable);

/// How many GPUs the step needs on a node where it has this many tasks.
uint64_t gpus_needed(const TaskShape& step, uint32_t tasks);
/// How many of a node's free cores the step can use, given the GPUs that are free there.
uint32_t usable_cores(const TaskShape& step, uint32_t cores, uint32_t gpus);

/// Returns how many tasks go on each node, given the `free` cores on each, or nothing if the tasks
/// do not fit.
std::optional<std::vector<uint32_t>> lay_out(const TaskShape& step,
                                             const std::vector<JobNode>& nodes,
                                             const std::vector<uint32_t>& free);

/// The cores and GPUs of a job that one step is using, so that steps which run side by side share
/// none. They are held as locks on the bytes of a file, and so are released when the step's process
/// ends.
class StepAllocation {
 public:
  /// Waits until the step fits. The caller must have checked that it fits when no other step runs.
  static Result<StepAllocation> await(const os::Path& file, const TaskShape& step,
                                      const std::vector<JobNode>& nodes);

  std::vector<uint32_t> tasks;  ///< The number of tasks on each node.
  /// The step's GPUs on each node, as positions among the job's GPUs there.
  std::vector<std::vector<uint32_t>> gpus;

 private:
  os::Fd file_;
};

}  // namespace drover::frontend::slurm
