// In cgroup v1, each controller has a hierarchy of its own, though some may share one. A cgroup is
// a folder of the same name in each.

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "agent/slot/posix/cgroup_versions.hpp"

namespace drover::cgroups {
namespace {

using Hierarchies = std::map<std::string_view, os::Path>;

const Hierarchies& mounted_hierarchies() {
  static const Hierarchies kMounted = [] {
    Hierarchies found;
    for (const char* controller : {"freezer", "memory", "cpuacct", "cpuset", "pids", "devices"}) {
      if (const std::optional<os::Path> mount = find_mount("cgroup", controller)) {
        found.emplace(controller, *mount);
      }
    }
    return found;
  }();
  return kMounted;
}

class CgroupV1 final : public Cgroup {
 public:
  explicit CgroupV1(const os::Path& path)
      : name_(path.lexically_relative(mounted_hierarchies().at("freezer"))) {}

  /// Makes the folders that are missing. A cpuset takes no process until it has processors and
  /// memory nodes.
  [[nodiscard]] Result<> make_folders() const {
    for (const os::Path& folder : folders()) {
      DROVER_CHECK(make_folder(folder, true));
    }
    if (mounted_hierarchies().contains("cpuset")) {
      const os::Path folder = folder_of("cpuset");
      for (const char* file : {"cpuset.cpus", "cpuset.mems"}) {
        DROVER_CHECK(write(folder / file, read(folder.parent_path() / file)));
      }
    }
    return {};
  }

  [[nodiscard]] CgroupEntry entry() const override {
    CgroupEntry entry;
    std::ranges::transform(task_lists_, std::back_inserter(entry.task_lists), &os::Fd::get);
    return entry;
  }

  void freeze(bool is_frozen) const override {
    (void)write(file("freezer", "state"), is_frozen ? "FROZEN" : "THAWED");
  }
  [[nodiscard]] bool is_thawed() const override {
    return read(file("freezer", "state")) == "THAWED\n";
  }

  /// Frozen processes cannot fork, but they die only once they are thawed.
  void kill() const override {
    freeze(true);
    for (const pid_t process : processes()) {
      ::kill(process, SIGKILL);
    }
    freeze(false);
  }

  [[nodiscard]] Result<> deny(const std::vector<DeviceNumber>& devices) const override {
    if (!mounted_hierarchies().contains("devices")) {
      return fail(Fault::unsupported, "the devices controller of cgroup v1 is not mounted");
    }
    for (const auto& [driver, unit] : devices) {
      DROVER_CHECK(write(file("devices", "deny"), fmt::format("c {}:{} rwm", driver, unit)));
    }
    return {};
  }

  void die_as_one() const override {}  // finish_out_of_memory_kill() sees to that.
  [[nodiscard]] bool finish_out_of_memory_kill() const override {
    const bool has_run_out = has_run_out_of_memory();
    if (has_run_out) {
      kill();
    }
    return has_run_out;
  }
  [[nodiscard]] bool has_run_out_of_memory() const override {
    return read_count(file("memory", "oom_control"), "oom_kill") > 0;
  }
  [[nodiscard]] Bytes memory() const override {
    const os::Path counts = file("memory", "stat");
    return {read_count(counts, "total_rss") + read_count(counts, "total_shmem")};
  }
  [[nodiscard]] std::optional<Bytes> peak_memory() const override {
    const std::optional<uint64_t> peak = read_number(file("memory", "max_usage_in_bytes"));
    return peak ? std::optional(Bytes{*peak}) : std::nullopt;
  }
  [[nodiscard]] Duration cpu() const override {
    return std::chrono::round<Duration>(
        std::chrono::nanoseconds(read_number(file("cpuacct", "usage")).value_or(0)));
  }

 protected:
  [[nodiscard]] std::vector<os::Path> folders() const override {
    std::vector all = {folder_of("freezer")};
    for (const auto& [controller, mount] : mounted_hierarchies()) {
      if (std::ranges::count(all, mount / name_) == 0) {
        all.push_back(mount / name_);
      }
    }
    return all;
  }

  /// For a controller that is not mounted, this is a folder without its files.
  [[nodiscard]] os::Path folder_of(std::string_view controller) const override {
    const Hierarchies& mounts = mounted_hierarchies();
    return mounts.at(mounts.contains(controller) ? controller : "freezer") / name_;
  }

  Result<> set_up(Bytes memory) override {
    DROVER_CHECK(make_folders());
    for (const os::Path& folder : folders()) {
      DROVER_TRY(task_lists_.emplace_back(), os::open(folder / "tasks", O_WRONLY));
    }
    if (memory.count > 0) {
      DROVER_CHECK(write(file("memory", "limit_in_bytes"), std::to_string(memory.count)));
      DROVER_CHECK(write(file("memory", "swappiness"), "0"));
      // The file does not exist unless the kernel counts swap.
      (void)write(file("memory", "memsw.limit_in_bytes"), std::to_string(memory.count));
    }
    return {};
  }

 private:
  [[nodiscard]] os::Path file(std::string_view controller, std::string_view name) const {
    return folder_of(controller) / fmt::format("{}.{}", controller, name);
  }

  os::Path name_;  ///< Its path below the top of each hierarchy.
  std::vector<os::Fd> task_lists_;
};

}  // namespace

Result<CgroupHome> prepare_v1(const os::Path& path) {
  const Hierarchies& mounts = mounted_hierarchies();
  for (const std::string_view needed : {"freezer", "cpuacct"}) {
    if (!mounts.contains(needed)) {
      return fail(Fault::unsupported, "the {} controller of cgroup v1 is not mounted", needed);
    }
  }
  if (path.lexically_relative(mounts.at("freezer")).native().starts_with(".")) {
    return fail(Fault::invalid, "a cgroup of v1 must be named by its folder below {}, and not {}",
                mounts.at("freezer").string(), path.string());
  }
  DROVER_CHECK(CgroupV1(path).make_folders());
  return CgroupHome{path, mounts.contains("memory"), mounts.contains("cpuset")};
}

std::unique_ptr<Cgroup> v1_at(const os::Path& path) { return std::make_unique<CgroupV1>(path); }

}  // namespace drover::cgroups
