#include "os/file_systems.hpp"

#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>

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

}  // namespace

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
