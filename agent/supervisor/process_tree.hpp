#pragma once

#include <optional>
#include <vector>

#include "core/model/common/interruption.hpp"
#include "core/model/status/job_status.hpp"

namespace drover {

/// The exit codes that a shell gives for a program that cannot be run, and for one that is missing.
inline constexpr int32_t kExitCannotExecute = 126;
inline constexpr int32_t kExitNotFound = 127;

/// One program and all that it has started, as a system holds them together.
class ProcessTree {
 public:
  struct ExitStatus {
    int32_t exit_code = 0;
    std::optional<int32_t> signal;
  };

  /// What has happened since the last look.
  struct Changes {
    std::optional<ExitStatus> first_process;
    std::optional<bool> has_checkpointer_succeeded;
    bool is_any_left = true;
  };

  struct Sample {
    Usage so_far;
    Bytes memory;  ///< In use now, without file caches.
    bool has_too_many_processes = false;
  };

  virtual ~ProcessTree() = default;

  virtual Changes reap() = 0;
  virtual void freeze() = 0;
  /// Empty `cpus` bind nothing.
  virtual void thaw(const std::vector<uint32_t>& cpus) = 0;
  virtual void signal_all(Signal signal) = 0;
  /// Only those that are ready for it get it, since it would kill the others. Returns whether any
  /// is.
  virtual bool signal_listeners(Signal signal) = 0;
  /// Only the process that runs the job's script or command gets it, ready or not.
  virtual void signal_shell(Signal signal) = 0;
  /// Only the tasks that srun has started get it.
  virtual void signal_steps(Signal signal) = 0;
  virtual void ask_to_end() = 0;
  virtual void kill() = 0;
  /// Starts the site's command that saves the program's state. Returns false if there is none.
  virtual bool start_checkpointer() = 0;

  virtual Sample sample() = 0;

  // Ask these once none is left.
  [[nodiscard]] virtual Usage total() const = 0;
  [[nodiscard]] virtual bool has_run_out_of_memory() const = 0;
  /// Why the program was never reached, if it was not.
  [[nodiscard]] virtual std::optional<Outcome> failure() const = 0;
};

}  // namespace drover
