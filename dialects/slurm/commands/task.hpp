#pragma once

#include <string>
#include <string_view>

#include "dialects/common/options.hpp"

// srun starts a copy of itself for each task, with `kTaskFlag` as the first argument. That copy
// sets up the task's variables and streams, and then runs the user's program.

namespace drover::frontend::slurm {

inline constexpr std::string_view kTaskFlag = "--as-task";

struct TaskSetup {
  /// This and `error` are file patterns. If one is empty, the stream goes to srun's own.
  std::string output;
  std::string error;
  bool appends = false;
  bool has_label = false;
};

Arguments task_command(const TaskSetup& setup, const Arguments& command);
/// Checks the patterns, and opens and empties the files that all tasks will share.
Result<> prepare_files(const TaskSetup& setup);
/// Runs as a task. `words` are the arguments after `kTaskFlag`, as task_command() made them.
Result<int> run_task(const Arguments& words);

}  // namespace drover::frontend::slurm
