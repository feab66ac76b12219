#pragma once

#include <cstdint>

#include "os/files.hpp"

namespace drover::os {

// Locks on single bytes of a file. A lock belongs to the open file rather than to the process, and
// ends when that file is closed. Locks also work between the hosts of a network file system.

enum class LockKind : uint8_t { shared, exclusive };

/// Waits for the lock. Returns false where the file system has no locks.
bool lock_byte(const Fd& file, uint32_t offset, LockKind kind);
void unlock_byte(const Fd& file, uint32_t offset);
/// Whether another open file holds a lock on this byte.
bool is_byte_locked(const Fd& file, uint32_t offset);

/// Whether a process on this host has the file open for writing. Returns false if it cannot tell.
bool is_being_written(const Path& path);

/// Whether the file belongs to this process's user.
bool is_own_file(const Fd& file);

}  // namespace drover::os
