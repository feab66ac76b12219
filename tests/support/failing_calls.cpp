// Preloaded into a program, this makes system calls fail as they do on some systems.
//
// With $OLD_KERNEL set, there is no pidfd_open or close_range, and renameat2 takes no flags, as on
// NFS. While the file $QUOTA_FILE exists, writes to files under $DROVER_DIR fail with EDQUOT,
// except those to the daemons' logs and pid files.
//
// With $ON_NFS set, every file system reports that it is NFS. While the file $FULL_QUOTA_FILE
// exists, quotactl_fd reports a quota that is used up.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/quota.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

int failing_with(int error) {
  errno = error;
  return -1;
}

bool is_kernel_old() { return std::getenv("OLD_KERNEL") != nullptr; }

int as_nfs_if_asked(int result, struct statfs* facts) {
  constexpr int kNfs = 0x6969;
  if (result == 0 && std::getenv("ON_NFS") != nullptr) {
    facts->f_type = kNfs;
  }
  return result;
}

bool is_quota_used_up() {
  const char* flag = std::getenv("FULL_QUOTA_FILE");
  return flag != nullptr && ::access(flag, F_OK) == 0;
}

bool is_over_quota(int file) {
  const char* flag = std::getenv("QUOTA_FILE");
  const char* folder = std::getenv("DROVER_DIR");
  if (flag == nullptr || folder == nullptr || file <= STDERR_FILENO || ::access(flag, F_OK) != 0) {
    return false;
  }
  std::array<char, 64> link{};
  std::array<char, 4096> target{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", file);
  if (::readlink(link.data(), target.data(), target.size() - 1) < 0) {
    return false;
  }
  const std::string_view path = target.data();
  return path.starts_with(folder) && !path.ends_with(".pid");
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those are reserved names.

extern "C" ssize_t write(int file, const void* bytes, size_t size) {
  return is_over_quota(file) ? failing_with(EDQUOT)
                             : original<decltype(write)>("write")(file, bytes, size);
}

extern "C" int posix_fallocate(int file, off_t offset, off_t size) {
  return is_over_quota(file)
             ? EDQUOT
             : original<decltype(posix_fallocate)>("posix_fallocate")(file, offset, size);
}

extern "C" int statfs(const char* path, struct statfs* facts) noexcept {
  return as_nfs_if_asked(original<int(const char*, struct statfs*)>("statfs")(path, facts), facts);
}

extern "C" int fstatfs(int file, struct statfs* facts) noexcept {
  return as_nfs_if_asked(original<int(int, struct statfs*)>("fstatfs")(file, facts), facts);
}

extern "C" int renameat2(int from_folder, const char* from, int to_folder, const char* to,
                         unsigned flags) noexcept {
  return is_kernel_old() && flags != 0
             ? failing_with(EINVAL)
             : original<decltype(renameat2)>("renameat2")(from_folder, from, to_folder, to, flags);
}

// NOLINTBEGIN(google-runtime-int,modernize-avoid-variadic-functions): the C library declares it so.
extern "C" long syscall(long number, ...) noexcept {
  if ((number == __NR_pidfd_open || number == __NR_close_range) && is_kernel_old()) {
    return failing_with(ENOSYS);
  }
  std::array<long, 6> words{};
  va_list arguments;
  va_start(arguments, number);
  for (long& word : words) {
    word = va_arg(arguments, long);
  }
  va_end(arguments);
  if (number == __NR_quotactl_fd && is_quota_used_up()) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    *reinterpret_cast<dqblk*>(words[3]) = {.dqb_bhardlimit = 100, .dqb_curspace = 102'400};
    return 0;
  }
  return original<decltype(syscall)>("syscall")(number, words[0], words[1], words[2], words[3],
                                                words[4], words[5]);
}
// NOLINTEND(google-runtime-int,modernize-avoid-variadic-functions)

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
