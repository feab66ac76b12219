#include "agent/slot/posix/cgroup.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <mntent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <thread>

#include "core/base/text.hpp"

namespace drover {
namespace {

std::string read(const os::Path& file) { return os::read_file(file, kibibytes(64)).value_or(""); }

Result<> write(const os::Path& file, std::string_view text) {
  return os::open(file, O_WRONLY).and_then([&](const os::Fd& opened) {
    return os::write_all(opened.get(), file.native(), text);
  });
}

/// Reads a number from a file of lines such as "oom_kill 2".
uint64_t read_count(const os::Path& file, std::string_view key) {
  const std::string text = read(file);
  for (const std::string_view line : split(text, '\n')) {
    if (const auto [name, value] = cut(line, ' '); name == key && value) {
      return parse_integer<uint64_t>(*value).value_or(0);
    }
  }
  return 0;
}

Result<os::Path> find_hierarchy() {
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(::setmntent("/proc/self/mounts", "re"),
                                                     ::endmntent);
  while (const mntent* mount = mounts ? ::getmntent(mounts.get()) : nullptr) {
    if (std::string_view(mount->mnt_type) == "cgroup2") {
      return mount->mnt_dir;
    }
  }
  return fail(Fault::unsupported, "cgroup v2 is not mounted");
}

bool enable(const os::Path& home, std::string_view controller) {
  const std::string request = fmt::format("+{}", controller);
  // If this matters and fails, the next write fails too.
  (void)write(home.parent_path() / "cgroup.subtree_control", request);
  return write(home / "cgroup.subtree_control", request).has_value();
}

}  // namespace

Result<CgroupHome> CgroupHome::prepare(const std::string& setting, const std::string& node) {
  CgroupHome home{setting};
  if (setting == "auto") {
    DROVER_TRY(home.path, find_hierarchy());
    home.path /= "drover-" + node;
  }
  if ((::mkdir(home.path.c_str(), S_IRWXU) != 0 && errno != EEXIST) ||
      ::chmod(home.path.c_str(), S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH) != 0) {
    return os::failure("create the cgroup", home.path.native());
  }
  if (::access((home.path / "cgroup.kill").c_str(), W_OK) != 0) {
    ::rmdir(home.path.c_str());
    return fail(Fault::unsupported, "{} is not a cgroup v2 of Linux 5.14 or later",
                home.path.string());
  }
  home.has_memory = enable(home.path, "memory");
  home.has_cpuset = enable(home.path, "cpuset");
  enable(home.path, "pids");
  return home;
}

Result<Cgroup> Cgroup::create(const os::Path& path, Bytes memory,
                              const std::vector<uint32_t>& cpus) {
  if (::mkdir(path.c_str(), S_IRWXU) != 0) {
    return os::failure("create the cgroup", path.native());
  }
  DROVER_TRY(os::Fd folder, os::open(path, O_RDONLY | O_DIRECTORY));
  Cgroup cgroup(path, std::move(folder));
  // The job must be able to read the folder, because runtimes such as Java's find their limits
  // there.
  DROVER_CHECK(os::set_mode(path, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH));
  if (memory.count > 0) {
    DROVER_CHECK(write(path / "memory.max", std::to_string(memory.count)));
    DROVER_CHECK(write(path / "memory.oom.group", "1"));
    // The file does not exist on a system that cannot swap.
    (void)write(path / "memory.swap.max", "0");
  }
  if (!cpus.empty()) {
    DROVER_CHECK(write(path / "cpuset.cpus", fmt::to_string(fmt::join(cpus, ","))));
  }
  return cgroup;
}

void Cgroup::clear(const os::Path& path) {
  constexpr int kRounds = 200;
  constexpr Duration kPause{10};
  for (int round = 0; round < kRounds && ::rmdir(path.c_str()) != 0 && errno == EBUSY; ++round) {
    (void)write(path / "cgroup.kill", "1");
    std::this_thread::sleep_for(kPause);
  }
}

Cgroup::~Cgroup() {
  if (folder_) {
    clear(path_);
  }
}

// Errors are ignored, because cgroup.freeze and cgroup.kill exist and take these values for as long
// as the cgroup exists.
void Cgroup::freeze(bool is_frozen) const {
  (void)write(path_ / "cgroup.freeze", is_frozen ? "1" : "0");
}
void Cgroup::bind(const std::vector<uint32_t>& cpus) const {
  (void)write(path_ / "cpuset.cpus", fmt::to_string(fmt::join(cpus, ",")));
}

void Cgroup::kill() const { (void)write(path_ / "cgroup.kill", "1"); }

void Cgroup::limit_processes(uint32_t most) {
  has_process_limit_ = write(path_ / "pids.max", std::to_string(most)).has_value();
}

void Cgroup::die_as_one() const { (void)write(path_ / "memory.oom.group", "1"); }

std::optional<bool> Cgroup::has_hit_process_limit() const {
  return has_process_limit_ ? std::optional(read_count(path_ / "pids.events", "max") > 0)
                            : std::nullopt;
}

Bytes Cgroup::memory() const {
  return {read_count(path_ / "memory.stat", "anon") + read_count(path_ / "memory.stat", "shmem")};
}

Result<> Cgroup::admit(const os::Path& path, pid_t process) {
  return write(path / "cgroup.procs", std::to_string(process));
}

std::vector<pid_t> Cgroup::processes() const {
  const std::string text = os::read_file(path_ / "cgroup.procs", mebibytes(64)).value_or("");
  std::vector<pid_t> all;
  for (const std::string_view line : split(text, '\n')) {
    if (const auto process = parse_integer<pid_t>(line)) {
      all.push_back(*process);
    }
  }
  return all;
}

Duration Cgroup::cpu() const {
  return std::chrono::round<Duration>(
      std::chrono::microseconds(read_count(path_ / "cpu.stat", "usage_usec")));
}

std::optional<Bytes> Cgroup::peak_memory() const {
  const auto peak = parse_integer<uint64_t>(trim(read(path_ / "memory.peak")));
  return peak ? std::optional(Bytes{*peak}) : std::nullopt;
}

bool Cgroup::has_run_out_of_memory() const {
  return read_count(path_ / "memory.events", "oom_kill") > 0;
}

}  // namespace drover
