#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/slot/posix/cgroup.hpp"
#include "agent/supervisor/posix/stream_files.hpp"
#include "core/model/job/job_spec.hpp"
#include "os/accounts.hpp"
#include "os/files.hpp"

namespace drover {

/// Where one of a job's streams goes.
struct OutputTarget {
  std::string path;
  OutputPlan plan;
  /// If this is set, the output goes here and is delivered to `path` later. The exception is a
  /// `path` that turns out to be on a network file system, if `may_be_shared` is true.
  std::optional<os::Path> spool_file;
  bool may_be_shared = true;
  bool is_spool_full = false;  ///< The node already keeps as much of this user's output as it may.
  /// The output is spooled only because other jobs share `path`, which the node is known to reach.
  bool is_held_back = false;
};

/// A program for a supervisor to start, with its environment, streams and limits. It does not own
/// its environment, or what its pointers point to.
struct Program {
  std::string path;
  std::vector<std::string> arguments;
  std::span<const std::string> environment;
  std::string directory = "/";
  /// If it is null, the program runs as the supervisor's user.
  const os::Identity* identity = nullptr;
  const os::Fd* input = nullptr;
  std::string input_path;           ///< The child opens it in place of `input`, unless it is empty.
  const os::Fd* capture = nullptr;  ///< It receives both streams if there is no `output`.
  std::optional<OutputTarget> output;
  std::optional<OutputTarget> error;
  /// The child sends it the files that it opens for `output` and `error`.
  const StreamFiles* files = nullptr;
  const Command* limits = nullptr;
  std::vector<ProcessLimit> host_limits;
  uint64_t open_files = 0;
  std::vector<uint32_t> cpus;
  CgroupEntry cgroup;
  bool is_first_oom_victim = false;
  /// Lets the child use the supervisor's memory until exec, which is quicker. Nothing that the
  /// program refers to may then change until the child has ended.
  bool may_share_memory = false;
  std::string interpreter;  ///< It is named in the error if `path` is a script that cannot be run.
};

}  // namespace drover
