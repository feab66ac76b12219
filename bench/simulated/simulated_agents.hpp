#pragma once

#include <cstdint>
#include <string>

#include "core/base/error.hpp"

namespace drover::bench {

/// Some of a scratch cluster's nodes, served by one process.
struct AgentGroup {
  std::string folder;  ///< The scratch folder that holds the files below.
  uint32_t first = 0;
  uint32_t count = 0;
  uint32_t cores = 0;
};

// What such a process finds in the scratch folder.
inline constexpr std::string_view kClusterFolder = "cluster";
inline constexpr std::string_view kScoreboardFile = "scoreboard";
/// Holds the server's public key, and then each agent's secret key.
inline constexpr std::string_view kAgentKeysFile = "agent-keys";

std::string node_named(uint32_t number);

/// Speaks the real protocol for each node, over a connection of its own, until standard input is
/// closed. No process is started: a job succeeds after the number of seconds in its argument.
///
/// The nodes fail their health check, and so get no work, until the scoreboard says that they are
/// open. A byte on standard input makes them read the scoreboard again.
Result<> simulate_agents(const AgentGroup& group);

}  // namespace drover::bench
