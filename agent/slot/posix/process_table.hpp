#pragma once

#include <sys/time.h>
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
  Duration cpu{};  ///< It includes the time of the children that it has waited for.
  uint32_t threads = 0;
  uint64_t caught_signals = 0;  ///< Signal n is bit n - 1.
};

/// All descendants of this process, each listed after its parent. For a subreaper, they include
/// those whose parents have exited.
std::vector<ProcessFacts> own_descendants();
/// The same, at a cost that does not grow with the host's other processes. It may miss one whose
/// parent exits meanwhile.
std::vector<ProcessFacts> listed_descendants();

Duration as_duration(const timeval& time);

/// The memory of a process, without file caches. Shared pages are divided among the processes that
/// use them.
Bytes proportional_memory(pid_t pid);
/// The same, computed from the text of the files smaps_rollup and status. Before Linux 5.3 it is an
/// estimate.
Bytes proportional_memory(std::string_view rollup, std::string_view status);

/// Makes the kernel kill this process and its future children first when memory runs out.
void make_first_oom_victim(pid_t pid);

/// Sends SIGSTOP to every descendant, and repeats until it finds no new one.
void stop_descendants();
/// Stops every descendant before it kills them, so that a job that keeps forking cannot escape.
void kill_descendants();

/// Kills every process that has `mark` ("NAME=value") in its environment or is in `session`, and
/// their descendants. It waits a little for them to exit.
void kill_marked_processes(std::string_view mark, std::optional<pid_t> session);

/// Binds a thread to these processors, or the caller if `thread` is 0. It is safe to call between
/// fork and exec.
bool bind_to(pid_t thread, const std::vector<uint32_t>& cpus);
void bind_descendants(const std::vector<uint32_t>& cpus);
/// The processors that the calling thread may run on.
std::vector<uint32_t> allowed_cpus();

}  // namespace drover
