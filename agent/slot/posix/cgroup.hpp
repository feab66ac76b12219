#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/node/node_record.hpp"
#include "core/model/status/job_status.hpp"
#include "os/files.hpp"

namespace drover {

/// The parent of the cgroups of a node's jobs.
struct CgroupHome {
  os::Path path;
  bool has_memory = false;
  bool has_cpuset = false;

  /// Makes the cgroup, and turns on the controllers that the system offers. `setting` is "auto" or
  /// a path.
  static Result<CgroupHome> prepare(const std::string& setting, const std::string& node);
};

/// One attempt's cgroup, in version 2 of the interface. It is emptied and removed with this object.
class Cgroup {
 public:
  /// A `memory` of zero sets no memory limit, and empty `cpus` set no limit on processors.
  static Result<Cgroup> create(const os::Path& path, Bytes memory,
                               const std::vector<uint32_t>& cpus);
  /// Kills whatever is in a cgroup, and removes it.
  static void clear(const os::Path& path);

  /// Moves a process into the cgroup at that path.
  static Result<> admit(const os::Path& path, pid_t process);

  Cgroup(Cgroup&& other) noexcept = default;
  ~Cgroup();

  [[nodiscard]] int descriptor() const { return folder_.get(); }
  void freeze(bool is_frozen) const;
  /// Does nothing without the cpuset controller.
  void bind(const std::vector<uint32_t>& cpus) const;
  void kill() const;
  /// Does nothing without the pids controller.
  void limit_processes(uint32_t most);
  /// Makes the kernel kill all processes in the cgroup if it kills one for lack of memory.
  void die_as_one() const;
  /// Returns nothing if the kernel is not enforcing a limit on processes.
  [[nodiscard]] std::optional<bool> has_hit_process_limit() const;
  /// The memory in use now, without file caches. It needs the memory controller.
  [[nodiscard]] Bytes memory() const;
  [[nodiscard]] Duration cpu() const;
  [[nodiscard]] std::vector<pid_t> processes() const;
  /// Returns nothing without the memory controller, and before Linux 5.19.
  [[nodiscard]] std::optional<Bytes> peak_memory() const;
  /// Whether the kernel has killed any of its processes for lack of memory.
  [[nodiscard]] bool has_run_out_of_memory() const;

 private:
  Cgroup(os::Path path, os::Fd folder) : path_(std::move(path)), folder_(std::move(folder)) {}

  os::Path path_;
  os::Fd folder_;
  bool has_process_limit_ = false;
};

}  // namespace drover
