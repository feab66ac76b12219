// What cgroup.cpp and the two versions of the kernel's interface share.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "agent/slot/posix/cgroup.hpp"

namespace drover::cgroups {

/// A file that cannot be read is empty.
std::string read(const os::Path& file);
Result<> write(const os::Path& file, std::string_view text);
std::optional<uint64_t> read_number(const os::Path& file);
/// Reads a number from a file of lines such as "oom_kill 2".
uint64_t read_count(const os::Path& file, std::string_view key);
/// Jobs must be able to read the folder, because runtimes such as Java's find their limits there.
Result<> make_folder(const os::Path& path, bool may_exist);
/// Where a file system of that type is mounted, with that option unless it is null.
std::optional<os::Path> find_mount(std::string_view type, const char* option);

Result<CgroupHome> prepare_v1(const os::Path& path);
Result<CgroupHome> prepare_v2(const os::Path& path);
std::unique_ptr<Cgroup> v1_at(const os::Path& path);
std::unique_ptr<Cgroup> v2_at(const os::Path& path);

}  // namespace drover::cgroups
