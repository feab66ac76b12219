#include "os/file_lock.hpp"

#include "os/windows/win32.hpp"

namespace drover::os {
namespace {

/// A lock on Windows blocks reading and writing, so the locked bytes lie far beyond the file's end.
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

/// Callers ask before they rename a file, and Windows refuses that by itself while the file is
/// being written.
bool is_being_written(const Path& /*path*/) { return false; }

/// On Windows the access list decides, and it has already let this user open the file for writing.
bool is_own_file(const Fd& file) { return static_cast<bool>(file); }

}  // namespace drover::os
