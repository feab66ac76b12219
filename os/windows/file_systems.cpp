#include "os/file_systems.hpp"

#include "os/windows/win32.hpp"

namespace drover::os {

// A node never writes directly to the files of a Windows host, and that host's file helper always
// runs as its own user. So only is_writable() needs to ask the system.

bool is_on_network(const Path& /*path*/) { return false; }

bool is_on_network(const Fd& /*file*/) { return false; }

bool loses_concurrent_appends(const Path& /*path*/) { return false; }

bool belongs_to_other_user(const Path& /*path*/) { return false; }

std::vector<int> sync_all(std::span<const Fd> files) {
  std::vector<int> errors;
  for (const Fd& file : files) {
    errors.push_back(sync(file) ? 0 : errno);
  }
  return errors;
}

// Windows writes its cache back within a second or so by itself.
void start_sync(const Fd& /*file*/) {}

bool is_writable(const Path& path) {
  // For a folder, the same bit is the right to add a file.
  const Handle file(::CreateFileW(path.c_str(), FILE_WRITE_DATA,
                                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                  OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
  const DWORD error = file ? ERROR_SUCCESS : ::GetLastError();
  errno = error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND ? ENOENT : EACCES;
  return error == ERROR_SUCCESS || error == ERROR_SHARING_VIOLATION;
}

}  // namespace drover::os
