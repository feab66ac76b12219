#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "agent/supervisor/posix/child_setup.hpp"
#include "agent/supervisor/posix/program.hpp"
#include "core/model/status/job_status.hpp"
#include "os/files.hpp"

namespace drover {

/// Starts a Program in a child process, and reports why if that failed.
///
/// Only the child takes on the job's environment, and it touches none of the user's paths until it
/// has become that user. So a link or a swapped folder can lead it only where the user could go
/// anyway.
class Child {
 public:
  /// A failure here is the node's fault. `program` must outlive the child.
  static Result<Child> start(const Program& program);

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Why the child failed before it could run the program, if it did. Call it once the child has
  /// exited.
  [[nodiscard]] std::optional<Outcome> failure() const;

 private:
  Child(const Program& program, pid_t pid, os::Fd failure_pipe, std::unique_ptr<ChildSetup> setup)
      : program_(&program),
        pid_(pid),
        failure_pipe_(std::move(failure_pipe)),
        setup_(std::move(setup)) {}

  const Program* program_;
  pid_t pid_;
  os::Fd failure_pipe_;
  std::unique_ptr<ChildSetup> setup_;  ///< The child may still be reading it.
};

}  // namespace drover
