#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>
#include <vector>

#include "core/base/units.hpp"

// Finds a job's processes in /proc.
namespace drover {

struct ProcessFacts {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t session = 0;
  bool is_zombie = false;
  Duration cpu{};  ///< With that of the children it has waited for.
  uint32_t threads = 0;
  uint64_t caught_signals = 0;  ///< Signal n is bit n - 1.
};

/// All that descend from this process, each after its parent. For a subreaper that includes those
/// whose parents are gone.
std::vector<ProcessFacts> own_descendants();

/// Memory that is not a cache of some file, with shared pages divided among their users.
Bytes proportional_memory(pid_t pid);
/// The same, from the text of its files smaps_rollup and status. Before Linux 5.3 it is an
/// estimate.
Bytes proportional_memory(std::string_view rollup, std::string_view status);

/// Whether the process was started with this variable.
bool has_variable(pid_t pid, std::string_view name);

/// Has the kernel pick this process, and those that it starts, first when memory runs out.
void make_first_oom_victim(pid_t pid);

/// Stops every descendant, and looks again until it finds none that was forked meanwhile.
void stop_descendants();
/// It stops them first, so that it outruns a job that forks without end.
void kill_descendants();

/// Kills every process that has this "NAME=value" in its environment or is in this session, with
/// their descendants, and waits a little for them to go.
void kill_marked_processes(std::string_view mark, std::optional<pid_t> session);

/// Binds one thread, or with 0 the caller, to these processors. It is safe between fork and exec.
bool bind_to(pid_t thread, const std::vector<uint32_t>& cpus);
void bind_descendants(const std::vector<uint32_t>& cpus);

}  // namespace drover
