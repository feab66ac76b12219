#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/slot/gpus.hpp"
#include "os/files.hpp"

namespace drover {

/// The parent of the cgroups of a node's jobs.
struct CgroupHome {
  /// In cgroup v1 this is the folder in the freezer's hierarchy. The other hierarchies each have
  /// one of the same name.
  os::Path path;
  bool has_memory = false;
  bool has_cpuset = false;

  /// Makes the cgroup, and turns on the controllers that the system offers. `setting` is a path, or
  /// "auto", which takes the version that has the memory controller.
  static Result<CgroupHome> prepare(const std::string& setting, const std::string& node);
  /// Like "auto", but only in cgroup v2.
  static Result<CgroupHome> prepare_v2(const std::string& node);
};

/// How a new process gets into a cgroup. The descriptors belong to the Cgroup.
struct CgroupEntry {
  std::optional<int> folder;    ///< In v2, the kernel starts the process there.
  std::vector<int> task_lists;  ///< In v1, the process adds itself to each of these.
};

/// One attempt's cgroup, in either version of the kernel's interface.
class Cgroup {
 public:
  struct Remover {
    void operator()(Cgroup* cgroup) const;
  };
  /// The cgroup is emptied and removed with this object.
  using Owned = std::unique_ptr<Cgroup, Remover>;

  /// A `memory` of zero sets no memory limit, and empty `cpus` set no limit on processors.
  static Result<Owned> create(const os::Path& path, Bytes memory,
                              const std::vector<uint32_t>& cpus);
  /// Refers to a cgroup that another process has made.
  static std::unique_ptr<Cgroup> at(const os::Path& path);

  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  virtual ~Cgroup() = default;

  /// Kills whatever is in the cgroup, and removes it.
  void clear() const;
  /// Does nothing without the pids controller.
  void limit_processes(uint32_t most);
  /// Does nothing without the cpuset controller.
  void bind(const std::vector<uint32_t>& cpus) const;
  /// Returns nothing if the kernel is not enforcing a limit on processes.
  [[nodiscard]] std::optional<bool> has_hit_process_limit() const;
  [[nodiscard]] std::vector<pid_t> processes() const;
  /// Moves a process into the cgroup.
  [[nodiscard]] Result<> admit(pid_t process) const;

  [[nodiscard]] virtual CgroupEntry entry() const = 0;
  virtual void freeze(bool is_frozen) const = 0;
  /// Whether it exists and is not frozen.
  [[nodiscard]] virtual bool is_thawed() const = 0;
  virtual void kill() const = 0;
  /// Keeps its processes from opening these character devices, under any name.
  [[nodiscard]] virtual Result<> deny(const std::vector<DeviceNumber>& devices) const = 0;
  /// Has all its processes killed if the kernel kills one for lack of memory.
  virtual void die_as_one() const = 0;
  /// In v1 the kernel kills only one process, so this kills the rest. Returns whether it had to.
  [[nodiscard]] virtual bool finish_out_of_memory_kill() const = 0;
  /// Whether the kernel has killed any of its processes for lack of memory.
  [[nodiscard]] virtual bool has_run_out_of_memory() const = 0;
  /// The memory in use now, without file caches. It needs the memory controller.
  [[nodiscard]] virtual Bytes memory() const = 0;
  /// Returns nothing without the memory controller, and in v2 before Linux 5.19.
  [[nodiscard]] virtual std::optional<Bytes> peak_memory() const = 0;
  [[nodiscard]] virtual Duration cpu() const = 0;

 protected:
  Cgroup() = default;

  /// The folders that make up the cgroup. The first is the one that names it.
  [[nodiscard]] virtual std::vector<os::Path> folders() const = 0;
  [[nodiscard]] virtual os::Path folder_of(std::string_view controller) const = 0;
  /// Sets up folders that have just been made.
  virtual Result<> set_up(Bytes memory) = 0;

 private:
  bool has_process_limit_ = false;
};

}  // namespace drover
