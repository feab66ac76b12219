#pragma once

#include <array>
#include <string>
#include <vector>

#include "client/steps/posix/job_access.hpp"
#include "dialects/common/options.hpp"
#include "os/files.hpp"

namespace drover::frontend::slurm {

/// What srun needs in order to follow a step that it has launched.
struct RunningStep {
  std::string id;  ///< As in "12.3".
  std::vector<std::string> nodes;
  std::vector<uint32_t> node_of_task;
  Duration grace{};
  bool has_terminal = false;
  /// Files that replace srun's standard streams for the tasks. One that is not open does not.
  std::array<os::Fd, 3> files;
};

/// Passes input, output and signals between srun and its step, and reports on the tasks in Slurm's
/// words. Returns the step's exit code.
Result<int> follow_step(const RunningStep& step, const ParsedArguments& words,
                        os::MessageSocket& coordinator, steps::JobAccess& access,
                        const os::Fd& signals);

/// The descriptor for the signals that follow_step() acts on.
os::Fd catch_step_signals();

}  // namespace drover::frontend::slurm
