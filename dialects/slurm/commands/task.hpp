#pragma once

#include <string>
#include <string_view>

#include "dialects/common/options.hpp"

// srun starts itself for each task, with this word first, to set the task's variables and streams.

namespace drover::cli::slurm {

inline constexpr std::string_view kTaskFlag = "--as-task";

struct TaskSetup {
  std::string output;  ///< Patterns. Empty: as srun's own.
  std::string error;
  bool appends = false;
  bool has_label = false;
};

Arguments task_command(const TaskSetup& setup, const Arguments& command);
/// Empties the files that the tasks will share.
Result<> prepare_files(const TaskSetup& setup);
/// Takes the words that follow kTaskFlag.
Result<int> run_task(const Arguments& words);

}  // namespace drover::cli::slurm
