#pragma once

#include <optional>

#include "core/client_protocol.hpp"
#include "transport/cluster_folder.hpp"

// Starts and stops one user's server, door and agent.
namespace drover::cli {

/// What is absent stays as it was last time.
struct NodeSize {
  std::optional<uint32_t> slots;
  std::optional<Bytes> memory;
};

struct ClusterUp {
  ClusterFolder folder;
  NodeRecord node;
  bool was_started = false;
};

/// Starts whichever daemons are not running, and returns when the node is up.
Result<ClusterUp> bring_up(const os::Path& path, const NodeSize& size);

struct ClusterDown {
  bool was_running = false;
  int64_t jobs_still_running = 0;
};

/// Running jobs go on under their supervisors, and are collected by the next start.
Result<ClusterDown> bring_down(const os::Path& path);

}  // namespace drover::cli
