#pragma once

#include <optional>
#include <string>

#include "core/base/ids.hpp"
#include "os/files.hpp"

namespace drover {

/// How the cluster knows this node. It is kept in the spool. The incarnation is a random number
/// that changes whenever the node may have lost its jobs.
struct NodeIdentity {
  uint32_t version = 1;
  std::string boot_id;
  Incarnation incarnation{};
  std::optional<ClusterId> cluster;
  Epoch epoch{};
  DROVER_FIELDS(version, boot_id, incarnation, cluster, epoch)

  /// Takes a new incarnation if the spool is new, or the machine has rebooted.
  static Result<NodeIdentity> load(const os::Path& spool);
  [[nodiscard]] Result<> save(const os::Path& spool) const;
};

}  // namespace drover
