#pragma once

#include <cstdint>
#include <vector>

#include "client/steps/step_messages.hpp"
#include "dialects/slurm/commands/steps/step_spec.hpp"

namespace drover::frontend::slurm {

/// Divides a step's cores and GPUs on a node among its tasks, as --cpu-bind and --gpu-bind ask.
class TaskBinding {
 public:
  static Result<TaskBinding> read(const ParsedArguments& words, const StepSpec& step_spec);

  /// `local` is the task's position among the step's tasks on the node.
  void apply(const steps::NodeGrant& grant, const NodeShare& share, uint32_t local,
             steps::TaskPlan& task) const;

 private:
  /// A set of devices for each task of a node. It starts again if there are more tasks.
  using DeviceMap = std::vector<std::vector<uint32_t>>;

  Result<> read_cpu_binding(const std::string& text);
  Result<> read_gpu_binding(const std::string& text);

  bool is_exact_ = false;
  bool binds_each_task_ = false;
  uint32_t cores_per_task_ = 1;
  DeviceMap cpu_map_;
  bool chooses_gpus_ = false;
  uint32_t gpus_per_task_ = 0;  ///< Zero means that each task sees all of the step's.
  uint32_t tasks_per_gpu_ = 1;
  DeviceMap gpu_map_;
};

}  // namespace drover::frontend::slurm
