#pragma once

#include <optional>

#include "config/cluster_folder.hpp"
#include "config/host_settings.hpp"
#include "core/protocol/client_protocol.hpp"

// Starts and stops the daemons of one folder: all three of a personal cluster, or those that a host
// of a shared one has keys for.
namespace drover::cli {

/// What is absent stays as it was last time.
struct NodeSize {
  std::optional<uint32_t> slots;
  std::optional<Bytes> memory;
};

struct ClusterUp {
  ClusterFolder folder;
  HostSettings host;
  std::optional<NodeRecord> node;
  bool was_started = false;
};

/// Starts whichever daemons are not running, and returns when the server has heard from them.
Result<ClusterUp> bring_up(const os::Path& path, const NodeSize& size);

struct ClusterDown {
  bool was_running = false;
  int64_t jobs_still_running = 0;
};

/// Running jobs go on under their supervisors, and are collected by the next start.
Result<ClusterDown> bring_down(const os::Path& path);

/// Returns whether it was running.
Result<bool> stop(const ClusterFolder& folder, Daemon daemon);

/// Returns once the dashboard listens, if drover.toml asks for one.
Result<> start_web(const ClusterFolder& folder);

/// Those that the cluster needs on this host, which the dashboard and the gate are not among.
std::vector<Daemon> daemons_of(const ClusterFolder& folder);

/// The last error in a daemon's log from that offset on, or else where the log is.
std::string last_logged_error(const ClusterFolder& folder, Daemon daemon, off_t from);

}  // namespace drover::cli
