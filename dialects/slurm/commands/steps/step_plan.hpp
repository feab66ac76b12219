#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "client/steps/step_messages.hpp"
#include "dialects/slurm/commands/steps/step_spec.hpp"
#include "dialects/slurm/commands/steps/task_binding.hpp"

namespace drover::frontend::slurm {

/// Turns srun's options into what each task of a step runs and sees. Everything that can be wrong
/// with them is found by read(), before the step takes any resources.
class StepPlan {
 public:
  /// All of the arguments must outlive the plan.
  static Result<StepPlan> read(const ParsedArguments& words, const StepSpec& step_spec,
                               const steps::JobDescription& job, const Variables& variables);

  /// The file for one of srun's own three streams. It is empty if the stream stays as it is.
  [[nodiscard]] std::string own_file(int stream, uint32_t step) const;
  [[nodiscard]] bool appends() const { return program_.appends; }
  [[nodiscard]] bool has_terminal() const { return program_.terminal.has_value(); }
  /// Says that srun's own input has nothing for the tasks.
  void drop_input() { has_input_ = false; }

  [[nodiscard]] steps::StepLaunch launch(const steps::StepGrant& grant) const;
  /// The position in the grant of each task's node.
  [[nodiscard]] std::vector<uint32_t> distribute(const steps::StepGrant& grant) const;
  /// The job's id as Slurm's commands show it.
  [[nodiscard]] std::string job_id() const;

 private:
  struct TaskPlace {
    uint32_t step = 0;
    uint32_t task = 0;
    uint32_t node_index = 0;
    std::string node;
  };

  Result<> read_program();
  Result<> read_environment();
  Result<> read_streams();
  [[nodiscard]] Result<std::string> fill_pattern(const std::string& pattern,
                                                 const TaskPlace& place) const;
  /// A task's number in place of a file's name connects only that task to srun's own stream.
  [[nodiscard]] std::optional<uint32_t> only_task(const std::string& pattern) const;
  [[nodiscard]] std::string task_file(int stream, const TaskPlace& place) const;
  [[nodiscard]] Variables step_variables(const steps::StepGrant& grant) const;
  [[nodiscard]] steps::NodePlan plan_node(const steps::StepGrant& grant, uint32_t index,
                                          const std::vector<uint32_t>& tasks) const;

  const ParsedArguments* words_ = nullptr;
  const StepSpec* step_spec_ = nullptr;
  const steps::JobDescription* job_ = nullptr;
  const Variables* variables_ = nullptr;
  steps::StepProgram program_;
  Variables exported_;
  std::vector<Arguments> programs_;  ///< With --multi-prog, that of each task.
  std::array<std::string, 3> patterns_;
  TaskBinding binding_;
  bool has_input_ = true;
};

}  // namespace drover::frontend::slurm
