#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/node/node_record.hpp"
#include "core/model/status/job_status.hpp"
#include "os/files.hpp"

namespace drover {

/// The cgroup under which a node's jobs get theirs.
struct CgroupHome {
  os::Path path;
  bool has_memory = false;
  bool has_cpuset = false;

  /// Makes it, and turns on the controllers that the system offers. `setting` is "auto" or a path.
  static Result<CgroupHome> prepare(const std::string& setting, const std::string& node);
};

/// One attempt's cgroup, in version 2 of the interface. It is emptied and removed with this object.
class Cgroup {
 public:
  /// A limit is set only if it is given: no memory or no processors mean none.
  static Result<Cgroup> create(const os::Path& path, Bytes memory,
                               const std::vector<uint32_t>& cpus);
  /// Kills whatever is in a cgroup, and removes it.
  static void clear(const os::Path& path);

  Cgroup(Cgroup&& other) noexcept = default;
  ~Cgroup();

  [[nodiscard]] int descriptor() const { return folder_.get(); }
  void freeze(bool is_frozen) const;
  /// Does nothing without the cpuset controller.
  void bind(const std::vector<uint32_t>& cpus) const;
  void kill() const;
  /// Does nothing without the pids controller.
  void limit_processes(uint32_t most);
  /// Has the kernel kill all its processes if it kills one for lack of memory.
  void die_as_one() const;
  /// Absent where the kernel keeps no such limit.
  [[nodiscard]] std::optional<bool> has_hit_process_limit() const;
  /// In use now, without file caches. It needs the memory controller.
  [[nodiscard]] Bytes memory() const;
  [[nodiscard]] Duration cpu() const;
  /// Absent without the memory controller, and before Linux 5.19.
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
