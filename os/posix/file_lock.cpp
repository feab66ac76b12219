#include "os/file_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "os/file_systems.hpp"

namespace drover::os {
namespace {

flock one_byte(uint32_t offset, int type) {
  return {.l_type = static_cast<short>(type), .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
}

}  // namespace

bool lock_byte(const Fd& file, uint32_t offset, LockKind kind) {
  flock lock = one_byte(offset, kind == LockKind::shared ? F_RDLCK : F_WRLCK);
  return TEMP_FAILURE_RETRY(::fcntl(file.get(), F_OFD_SETLKW, &lock)) == 0;
}

void unlock_byte(const Fd& file, uint32_t offset) {
  flock lock = one_byte(offset, F_UNLCK);
  ::fcntl(file.get(), F_OFD_SETLK, &lock);
}

bool is_byte_locked(const Fd& file, uint32_t offset) {
  flock lock = one_byte(offset, F_WRLCK);
  return ::fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool is_being_written(const Path& path) {
  // The kernel refuses a read lease while the file has a writer. The lease ends when this function
  // returns. A writer that arrives in the meantime raises SIGURG, which is ignored by default.
  const Fd file = try_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  return file && !is_on_network(file) && ::fcntl(file.get(), F_SETSIG, SIGURG) == 0 &&
         ::fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
}

bool is_own_file(const Fd& file) {
  struct stat facts{};
  return ::fstat(file.get(), &facts) == 0 && facts.st_uid == ::geteuid();
}

}  // namespace drover::os
