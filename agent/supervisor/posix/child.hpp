#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/supervisor/posix/stream_files.hpp"
#include "core/model/job/job_spec.hpp"
#include "core/model/status/job_status.hpp"
#include "os/accounts.hpp"
#include "os/files.hpp"

namespace drover {

/// Where one of a job's streams goes.
struct OutputTarget {
  std::string path;
  OutputPlan plan;
  /// Takes the output instead, unless `path` turns out to be on a network file system.
  std::optional<os::Path> spool_file;
  bool may_be_shared = true;
  bool is_spool_full = false;  ///< The node keeps as much of this user's output as it may.
};

/// A program for a supervisor to start, with all that it is to have. Pointers are only borrowed.
struct Program {
  std::string path;
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::string directory = "/";
  const os::Identity* identity = nullptr;  ///< Null: the supervisor's own.
  const os::Fd* input = nullptr;
  const os::Fd* capture = nullptr;  ///< Takes both streams, if there is no `output`.
  std::optional<OutputTarget> output;
  std::optional<OutputTarget> error;
  const StreamFiles* files = nullptr;  ///< Is sent the files that are opened for those two.
  const Command* limits = nullptr;
  std::vector<ProcessLimit> host_limits;
  uint64_t open_files = 0;
  std::vector<uint32_t> cpus;
  std::optional<int> cgroup;
  std::string interpreter;  ///< Named in the message if `path` is a script that cannot be run.
};

/// A program from its fork to its exec.
///
/// Only the child takes on the job's environment, and it touches no path of the user's until it is
/// that user. So a link or a swapped folder can lead it only where the user could go.
class Child {
 public:
  /// A failure here is the node's. `program` must outlive the child.
  static Result<Child> start(const Program& program);

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Why the child never reached the program, if it did not. Ask once it has ended.
  [[nodiscard]] std::optional<Outcome> failure() const;

 private:
  Child(const Program& program, pid_t pid, os::Fd failure_pipe)
      : program_(&program), pid_(pid), failure_pipe_(std::move(failure_pipe)) {}

  const Program* program_;
  pid_t pid_;
  os::Fd failure_pipe_;
};

}  // namespace drover
