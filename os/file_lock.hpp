#pragma once

#include <cstdint>

#include "os/files.hpp"

namespace drover::os {

// Locks on single bytes of a file. Each belongs to the open file, not to the process, and ends
// when that is closed. They hold between the hosts of a network file system.

enum class LockKind : uint8_t { shared, exclusive };

/// Waits for the lock. Returns false where the file system has no locks.
bool lock_byte(const Fd& file, uint32_t offset, LockKind kind);
void unlock_byte(const Fd& file, uint32_t offset);
/// Whether another open file holds a lock on it.
bool is_byte_locked(const Fd& file, uint32_t offset);

/// Whether a process on this host has the file open for writing. False where that cannot be told.
bool is_being_written(const Path& path);

/// Whether the file belongs to this process's user.
bool is_own_file(const Fd& file);

}  // namespace drover::os
