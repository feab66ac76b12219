// In cgroup v2, one folder has the files of all controllers.

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "agent/slot/posix/cgroup_versions.hpp"
#include "agent/slot/posix/device_filter.hpp"

namespace drover::cgroups {
namespace {

bool enable(const os::Path& home, std::string_view controller) {
  const std::string request = fmt::format("+{}", controller);
  // If this matters and fails, the next write fails too.
  (void)write(home.parent_path() / "cgroup.subtree_control", request);
  return write(home / "cgroup.subtree_control", request).has_value();
}

class CgroupV2 final : public Cgroup {
 public:
  explicit CgroupV2(os::Path path) : path_(std::move(path)) {}

  [[nodiscard]] CgroupEntry entry() const override { return {folder_.get()}; }

  // Errors are ignored, because these files exist and take these values for as long as the cgroup
  // exists.
  void freeze(bool is_frozen) const override {
    (void)write(path_ / "cgroup.freeze", is_frozen ? "1" : "0");
  }
  void kill() const override { (void)write(path_ / "cgroup.kill", "1"); }
  void die_as_one() const override { (void)write(path_ / "memory.oom.group", "1"); }

  [[nodiscard]] bool is_thawed() const override { return read(path_ / "cgroup.freeze") == "0\n"; }
  [[nodiscard]] Result<> deny(const std::vector<DeviceNumber>& devices) const override {
    return deny_devices(folder_.get(), devices);
  }
  [[nodiscard]] bool finish_out_of_memory_kill() const override { return false; }
  [[nodiscard]] bool has_run_out_of_memory() const override {
    return read_count(path_ / "memory.events", "oom_kill") > 0;
  }
  [[nodiscard]] Bytes memory() const override {
    return {read_count(path_ / "memory.stat", "anon") + read_count(path_ / "memory.stat", "shmem")};
  }
  [[nodiscard]] std::optional<Bytes> peak_memory() const override {
    const std::optional<uint64_t> peak = read_number(path_ / "memory.peak");
    return peak ? std::optional(Bytes{*peak}) : std::nullopt;
  }
  [[nodiscard]] Duration cpu() const override {
    return std::chrono::round<Duration>(
        std::chrono::microseconds(read_count(path_ / "cpu.stat", "usage_usec")));
  }

 protected:
  [[nodiscard]] std::vector<os::Path> folders() const override { return {path_}; }
  [[nodiscard]] os::Path folder_of(std::string_view /*controller*/) const override { return path_; }

  Result<> set_up(Bytes memory) override {
    DROVER_TRY(folder_, os::open(path_, O_RDONLY | O_DIRECTORY));
    if (memory.count > 0) {
      DROVER_CHECK(write(path_ / "memory.max", std::to_string(memory.count)));
      DROVER_CHECK(write(path_ / "memory.oom.group", "1"));
      // The file does not exist on a system that cannot swap.
      (void)write(path_ / "memory.swap.max", "0");
    }
    return {};
  }

 private:
  os::Path path_;
  os::Fd folder_;
};

}  // namespace

Result<CgroupHome> prepare_v2(const os::Path& path) {
  DROVER_CHECK(make_folder(path, true));
  if (::access((path / "cgroup.kill").c_str(), W_OK) != 0) {
    ::rmdir(path.c_str());
    return fail(Fault::unsupported, "{} is not a cgroup v1, or a cgroup v2 of Linux 5.14 or later",
                path.string());
  }
  enable(path, "pids");
  return CgroupHome{path, enable(path, "memory"), enable(path, "cpuset")};
}

std::unique_ptr<Cgroup> v2_at(const os::Path& path) { return std::make_unique<CgroupV2>(path); }

}  // namespace drover::cgroups
