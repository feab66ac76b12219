#pragma once

#include <cstdint>
#include <string>

#include "core/base/error.hpp"

namespace drover::bench {

/// Some of a scratch cluster's nodes, served by one process.
struct AgentGroup {
  std::string folder;  ///< The stage's.
  uint32_t first = 0;
  uint32_t count = 0;
  uint32_t cores = 0;
};

// What such a process finds in the stage's folder.
inline constexpr std::string_view kClusterFolder = "cluster";
inline constexpr std::string_view kScoreboardFile = "scoreboard";
inline constexpr std::string_view kAgentKeysFile = "agent-keys";  ///< The server's, then secrets.

std::string node_named(uint32_t number);

/// Speaks the real protocol for each node, over a connection of its own, until standard input ends.
/// A job succeeds after the seconds in its argument, and no process starts. Until the scoreboard
/// opens the nodes they fail their health check, and so get no work. A byte of input has them look
/// again.
Result<> simulate_agents(const AgentGroup& group);

}  // namespace drover::bench
