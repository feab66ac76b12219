// The protocol's version, and the message with which the server accepts a door or an agent.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/fields.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"

namespace drover {

inline constexpr uint32_t kProtocolVersion = 1;
/// Rises with each release that adds to the messages. A server would ignore the additions of a
/// later revision, so a host does not work with a server whose revision is below its own.
inline constexpr uint32_t kProtocolRevision = 1;

/// The settings in drover.toml that apply to every node.
struct NodeSettings {
  std::optional<Duration> lease;
  std::vector<std::string> shared_paths;  ///< Paths under which every host has the same files.
  /// How long a job waits for its submit host when that cannot be reached.
  Duration patience = std::chrono::minutes(5);
  DROVER_FIELDS(lease, shared_paths, patience)
};

/// The server's answer to the first message of a door or an agent.
struct Welcome {
  uint32_t version = kProtocolVersion;
  ClusterId cluster;
  Epoch epoch{};
  std::string server;
  NodeSettings node_settings;
  Duration stamp{};       ///< Echoes the stamp in the agent's hello.
  uint32_t revision = 0;  ///< The server's kProtocolRevision.
  DROVER_FIELDS(version, cluster, epoch, server, node_settings, stamp, revision)
};

Result<> check_version(uint32_t version);
/// Refuses a server that is older than this program.
Result<> check_server(const Welcome& welcome);

}  // namespace drover
