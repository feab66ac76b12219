#pragma once

#include <atomic>

#include "agent/node/inventory.hpp"
#include "agent/node/windows/supervisors.hpp"
#include "agent/slot/disk_space.hpp"

namespace drover {

inline constexpr const char* kSlotAccountPrefix = "drover-slot-";

/// The parts of a Windows node. open() also makes the node's folders.
struct WindowsNode {
  AgentHello identity;
  std::unique_ptr<Supervisors> supervisors;
  NodeDiskMonitor disks;

  static Result<WindowsNode> open(const ClusterFolder& folder, const HostSettings& host,
                                  const os::Path& spool, const std::string& account_prefix);
};

/// Serves the cluster until `stop` is set.
Result<> run_agent(const os::Path& folder_path, const std::atomic<bool>& stop);

}  // namespace drover
