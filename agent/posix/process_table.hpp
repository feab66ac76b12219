#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>
#include <vector>

#include "core/units.hpp"

// Finds a job's processes in /proc.
namespace drover {

struct ProcessFacts {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t session = 0;
  bool is_zombie = false;
  Duration cpu{};  ///< With that of the children it has waited for.
  Bytes resident;
  uint64_t caught_signals = 0;  ///< Signal n is bit n - 1.
};

/// All that descend from this process. For a subreaper that includes those whose parents are gone.
std::vector<ProcessFacts> own_descendants();

/// Memory that is not a cache of some file, with shared pages divided among their users.
Bytes proportional_memory(pid_t pid);

/// Kills every process that has this "NAME=value" in its environment or is in this session, with
/// their descendants, and waits a little for them to go.
void kill_strays(std::string_view mark, std::optional<pid_t> session);

/// Binds one thread, or with 0 the caller, to these processors. It is safe between fork and exec.
bool bind_to(pid_t thread, const std::vector<uint32_t>& cpus);
void bind_descendants(const std::vector<uint32_t>& cpus);

}  // namespace drover
