#pragma once

#include <optional>
#include <vector>

#include "core/model/common/interruption.hpp"
#include "core/model/status/job_status.hpp"
#include "core/protocol/agent_protocol.hpp"

namespace drover {

/// The exit codes that a shell gives for a program that cannot be run, and for one that is missing.
inline constexpr int32_t kExitCannotExecute = 126;
inline constexpr int32_t kExitNotFound = 127;

/// A program and all the processes that it has started. Each system has its own way to track them.
class ProcessTree {
 public:
  struct ExitStatus {
    int32_t exit_code = 0;
    std::optional<int32_t> signal;
  };

  /// What has happened since the last call of reap().
  struct Changes {
    std::optional<ExitStatus> first_process;
    std::optional<bool> has_checkpointer_succeeded;
    bool is_any_left = true;
  };

  struct Sample {
    Usage so_far;
    Bytes memory;  ///< The memory in use now, without file caches.
    bool has_too_many_processes = false;
  };

  virtual ~ProcessTree() = default;

  virtual Changes reap() = 0;
  virtual void freeze() = 0;
  /// Resumes the processes on these processors. If `cpus` is empty, they are not bound.
  virtual void thaw(const std::vector<uint32_t>& cpus) = 0;
  virtual void signal_all(Signal signal) = 0;
  /// Signals only the processes that have a handler, because the signal would kill the others.
  /// Returns whether any has one.
  virtual bool signal_listeners(Signal signal) = 0;
  /// Signals only the process that runs the job's script or command, whether it has a handler or
  /// not.
  virtual void signal_shell(Signal signal) = 0;
  /// Signals only the tasks of the job's steps, or of the one step that the order names.
  virtual void signal_steps(const SignalOrder& order) = 0;
  /// Whether any process is left that is not Drover's own.
  [[nodiscard]] virtual bool has_own_processes() const { return true; }
  virtual void ask_to_end() = 0;
  virtual void kill() = 0;
  /// Starts the site's command that saves the program's state. Returns false if there is none.
  virtual bool start_checkpointer() = 0;

  virtual Sample sample() = 0;

  // The next three are final only once no process is left.
  [[nodiscard]] virtual Usage total() const = 0;
  [[nodiscard]] virtual bool has_run_out_of_memory() const = 0;
  /// Why the program could not be started, if it could not.
  [[nodiscard]] virtual std::optional<Outcome> failure() const = 0;
};

}  // namespace drover
