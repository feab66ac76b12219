#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dialects/common/task_shape.hpp"
#include "os/files.hpp"

// Where the tasks of one srun go, among the nodes of its job.

namespace drover::cli::slurm {

struct JobNode {
  std::string name;
  uint32_t cores = 0;
  uint32_t slots = 0;
  uint32_t gpus = 0;
};

/// The number in an environment variable, if it is set and holds one.
std::optional<uint32_t> number_in(const char* variable);

/// How many GPUs a step needs on a node where it has so many tasks.
uint64_t gpus_needed(const TaskShape& step, uint32_t tasks);
/// As many of a node's free cores as the step can use with the GPUs that are free there.
uint32_t usable_cores(const TaskShape& step, uint32_t cores, uint32_t gpus);

/// How many tasks go on each node, if that many cores are `free` there. Nothing if they do not fit.
std::optional<std::vector<uint32_t>> lay_out(const TaskShape& step,
                                             const std::vector<JobNode>& nodes,
                                             const std::vector<uint32_t>& free);

/// The cores and GPUs of a job that one of its steps is using, so that steps which run side by side
/// share none. They are locks on a file's bytes, and so end with their process.
class StepAllocation {
 public:
  /// Waits until the step fits, which it must when nothing else runs.
  static Result<StepAllocation> await(const os::Path& file, const TaskShape& step,
                                      const std::vector<JobNode>& nodes);

  std::vector<uint32_t> tasks;
  std::vector<std::vector<uint32_t>>
      gpus;  ///< For each node, by their places among the job's there.

 private:
  os::Fd file_;
};

}  // namespace drover::cli::slurm
