#include "os/file_lock.hpp"

#include "os/windows/win32.hpp"

namespace drover::os {
namespace {

/// Locks on Windows bar reading and writing, so they are placed far beyond the file's end.
OVERLAPPED place_of(uint32_t offset) {
  OVERLAPPED place{};
  place.Offset = offset;
  place.OffsetHigh = 1;
  return place;
}

bool lock(const Fd& file, uint32_t offset, DWORD flags) {
  OVERLAPPED place = place_of(offset);
  return ::LockFileEx(handle_of(file), flags, 0, 1, 0, &place) != 0;
}

}  // namespace

bool lock_byte(const Fd& file, uint32_t offset, LockKind kind) {
  return lock(file, offset, kind == LockKind::shared ? 0 : LOCKFILE_EXCLUSIVE_LOCK);
}

void unlock_byte(const Fd& file, uint32_t offset) {
  OVERLAPPED place = place_of(offset);
  ::UnlockFileEx(handle_of(file), 0, 1, 0, &place);
}

bool is_byte_locked(const Fd& file, uint32_t offset) {
  const bool is_free = lock(file, offset, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY);
  if (is_free) {
    unlock_byte(file, offset);
  }
  return !is_free;
}

/// Windows would not let such a file be renamed anyway.
bool is_being_written(const Path& /*path*/) { return false; }

/// Access lists decide on Windows, and they have let this user open the file for writing.
bool is_own_file(const Fd& file) { return static_cast<bool>(file); }

}  // namespace drover::os
