#include "os/file_systems.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>

namespace drover::os {
namespace {

bool is_nfs_or_smb(const struct statfs& facts) {
  constexpr auto kKinds = std::to_array<uint32_t>({0x6969, 0xFF534D42, 0xFE534D42});
  return std::ranges::count(kKinds, static_cast<uint32_t>(facts.f_type)) > 0;
}

bool is_network_kind(const struct statfs& facts) {
  // Lustre, GPFS, BeeGFS, Ceph, PanFS, Weka, AFS, GFS2 and OCFS2.
  constexpr auto kKinds =
      std::to_array<uint32_t>({0x0BD00BD0, 0x47504653, 0x19830326, 0x00C36400, 0xAAD7AAEA,
                               0x18031977, 0x5346414F, 0x01161970, 0x7461636F});
  return is_nfs_or_smb(facts) ||
         std::ranges::count(kKinds, static_cast<uint32_t>(facts.f_type)) > 0;
}

/// Syncs the whole file system of this file, if it is of a kind where that is known to do all that
/// fsync() does.
bool sync_file_system(const Fd& file) {
  struct statfs facts{};
  return ::fstatfs(file.get(), &facts) == 0 &&
         (facts.f_type == EXT4_SUPER_MAGIC || facts.f_type == XFS_SUPER_MAGIC) &&
         ::syncfs(file.get()) == 0;
}

}  // namespace

std::vector<int> sync_all(std::span<const Fd> files) {
  // syncfs() also waits for what others have written, so it does not pay for a few files.
  constexpr size_t kFewFiles = 32;
  std::map<dev_t, bool> is_synced;
  std::vector<int> errors;
  for (const Fd& file : files) {
    struct stat facts{};
    const bool is_one_of_many = files.size() > kFewFiles && ::fstat(file.get(), &facts) == 0;
    if (is_one_of_many && !is_synced.contains(facts.st_dev)) {
      is_synced[facts.st_dev] = sync_file_system(file);
    }
    // Before Linux 5.8, syncfs() did not report a failed write, so each file is asked for its own.
    const bool has_worked =
        is_one_of_many && is_synced.at(facts.st_dev)
            ? ::sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE) == 0
            : sync(file);
    errors.push_back(has_worked ? 0 : errno);
  }
  return errors;
}

void start_sync(const Fd& file) { ::sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE); }

bool is_on_network(const Path& path) {
  struct statfs facts{};
  return ::statfs(path.c_str(), &facts) == 0 && is_network_kind(facts);
}

bool is_on_network(const Fd& file) {
  struct statfs facts{};
  return ::fstatfs(file.get(), &facts) == 0 && is_network_kind(facts);
}

bool loses_concurrent_appends(const Path& path) {
  struct statfs facts{};
  return ::statfs(path.c_str(), &facts) == 0 && is_nfs_or_smb(facts);
}

bool is_writable(const Path& path) { return ::access(path.c_str(), W_OK) == 0; }

bool belongs_to_other_user(const Path& path) {
  struct stat facts{};
  return ::stat(path.c_str(), &facts) == 0 && facts.st_uid != 0 && facts.st_uid != ::geteuid();
}

}  // namespace drover::os
