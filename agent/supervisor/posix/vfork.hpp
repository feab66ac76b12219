#pragma once

#include <sys/types.h>

#include <optional>

#include "os/accounts.hpp"

// Starts a process that shares the supervisor's memory until it calls exec, which saves copying the
// page tables and then every page that either side writes to. The kernel suspends the thread that
// starts such a process. A thread of its own therefore does that, and the supervisor carries on
// even if the child hangs on a file system or is stopped by its owner.
namespace drover {

/// What such a child runs. It must not allocate, take a lock, throw, or write to anything that
/// the supervisor uses, because it can be killed at any moment.
class VforkTask {
 public:
  /// It ends in exec or _exit(), and calls commit_vfork() before it does anything that must not
  /// happen twice.
  virtual void run_in_shared_memory() = 0;

 protected:
  ~VforkTask() = default;
};

/// Returns the child once it has committed. It returns nothing, within a fraction of a second, if
/// the child exits or hangs before that or if the system cannot start it. The caller should then
/// fork. `task` must outlive the child.
std::optional<pid_t> try_vfork(VforkTask& task, std::optional<int> cgroup);

/// For the child. It exits if the supervisor has stopped waiting for it.
void commit_vfork();

/// For the child, in place of os::become(). It never lets that user reach the shared memory.
bool become_after_vfork(const os::Identity& identity);

}  // namespace drover
