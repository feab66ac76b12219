#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/slot/assignment.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

// Checks on the disk space that a node has for scratch folders and for spooled output.
namespace drover {

/// Fails if the folder's disk has less free space than `min_free_space`.
Result<> check_free_space(const os::Path& folder, const JobRules& rules);

/// Whether a disk of this size is so full that writes to it are likely to fail.
bool is_full(Bytes free, Bytes capacity);
bool is_disk_full(const os::Path& folder);

/// The total size of all files below the folder. It follows no link.
Bytes size_of_tree(const os::Path& folder);

/// Fails if the node keeps more of this user's files than `kept_per_user` allows.
Result<> check_kept_bound(const NodeContext& context, const std::string& user);

/// Keeps work away from a node that is short of disk space. While there is room, it checks only
/// when the agent is awake anyway, so it never wakes an idle node.
class NodeDiskMonitor {
 public:
  /// `context` must outlive the monitor, which follows changes to its rules.
  explicit NodeDiskMonitor(const NodeContext& context);

  /// Returns the latest time at which to call it again.
  os::SteadyTime advance();
  [[nodiscard]] const std::optional<std::string>& health_problem() const { return health_problem_; }

 private:
  const JobRules* rules_;
  std::vector<os::Path> folders_;
  os::SteadyTime due_{};
  std::optional<std::string> health_problem_;
};

}  // namespace drover
