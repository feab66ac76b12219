#pragma once

#include <optional>

#include "config/cluster_folder.hpp"
#include "config/host_settings.hpp"
#include "core/protocol/client_protocol.hpp"

// Starts and stops the daemons of one cluster folder. A personal cluster has a server, a door and
// an agent. A host of a shared cluster runs those that it has keys for.
namespace drover::frontend {

/// The cores and memory that this host offers as a node. A value that is absent stays as it was.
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

/// Stops the daemons. Running jobs go on under their supervisors, and their results are collected
/// after the next start.
Result<ClusterDown> bring_down(const os::Path& path);

/// Why this host's running standby has no leader, if it has none.
std::optional<std::string> standby_problem(const ClusterFolder& folder);

/// Stops one daemon, and returns whether it was running.
Result<bool> stop(const ClusterFolder& folder, Daemon daemon);

/// Starts the web daemon if drover.toml asks for one, and returns when it is listening.
Result<> start_web(const ClusterFolder& folder);

/// The daemons that the cluster cannot do without on this host. That leaves out the web daemon and
/// the gate.
std::vector<Daemon> daemons_of(const ClusterFolder& folder);

/// The error that ends a daemon's log, if it was written after the offset `from`. Otherwise it
/// returns a pointer to the log for the user.
std::string last_logged_error(const ClusterFolder& folder, Daemon daemon, off_t from);

}  // namespace drover::frontend
