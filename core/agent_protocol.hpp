#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/client_protocol.hpp"

// What agents and the server say to each other. Variants only ever grow at the end.
namespace drover {

inline constexpr Duration kHeartbeatInterval = std::chrono::seconds(15);

/// Opens every connection, listing each attempt whose result has not been acknowledged.
struct AgentHello {
  uint32_t version = kProtocolVersion;
  std::string node;
  Incarnation incarnation{};
  Resources capacity;
  std::vector<AttemptId> attempts;
  std::optional<ClusterId> cluster;  ///< The cluster that those attempts came from.
  Epoch epoch{};                     ///< The latest that this node has seen.
  DROVER_FIELDS(version, node, incarnation, capacity, attempts, cluster, epoch)
};

struct Heartbeat {};

using FromAgent = std::variant<AgentHello, Heartbeat, AttemptResult>;

struct LaunchOrder {
  AttemptId attempt;
  std::string owner;
  std::string name;
  std::string queue;
  Resources resources;
  std::optional<Duration> time_limit;
  std::optional<Duration> cpu_limit;
  Duration grace{};
  Command command;
  std::string script;
  Packed<Environment> environment;
  DROVER_FIELDS(attempt, owner, name, queue, resources, time_limit, cpu_limit, grace, command,
                script, environment)
};

struct StopOrder {
  AttemptId attempt;
  std::optional<Duration> grace;
  DROVER_FIELDS(attempt, grace)
};

/// The attempt's result is durable at the server, so the node may forget it.
struct Acknowledgement {
  AttemptId attempt;
  DROVER_FIELDS(attempt)
};

using ToAgent = std::variant<Error, Welcome, LaunchOrder, StopOrder, Acknowledgement>;

/// Refuses a server that is not the one a node's attempts came from, or is an older copy of it.
Result<> check_lineage(const AgentHello& hello, const Welcome& welcome);

}  // namespace drover
