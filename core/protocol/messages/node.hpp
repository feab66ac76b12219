// The messages to a node.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "core/protocol/messages/common.hpp"

namespace drover {

struct AgentJoined {
  SessionId session{};
  AgentHello hello;
  /// Whether the node runs each job under its owner's own account, which must then be verified.
  bool verifies_owners = false;
  DROVER_FIELDS(session, hello, verifies_owners)
};

struct AgentLeft {
  SessionId session{};
  DROVER_FIELDS(session)
};

/// What a node needs to know of a launch in a chain.
struct ChainLink {
  AllocationId chain{};
  AllocationId allocation{};
  Duration patience{};
  DROVER_FIELDS(chain, allocation, patience)
};

/// The agent has taken too long to answer this order.
struct RecallOverdue {
  RecallOrder recall;
  DROVER_FIELDS(recall)
};

/// Puts an attempt on a node. The first node of a parallel attempt waits for OtherNodesReady before
/// it tells its agent.
struct Launch {
  AttemptId attempt;
  std::string owner;
  NodeRole node_role;
  std::optional<ChainLink> link;
  uint32_t revision = 0;  ///< Of the job's definition, when the attempt began.
  OwnRequest request;
  DROVER_FIELDS(attempt, owner, node_role, link, revision, request)
};

/// All the other nodes of a parallel attempt are ready, so the first may start the script.
struct OtherNodesReady {
  AttemptId attempt;
  DROVER_FIELDS(attempt)
};

struct NodeCommand {
  Caller caller;
  ManageNode request;
  Time time;
  DROVER_FIELDS(caller, request, time)
};

/// The pause after a node fault is over.
struct FaultPauseOver {};

/// It is time to try this user's jobs on the node again.
struct AccountRetry {
  std::string user;
  std::string submit_host;  ///< This is empty once that host has been asked about the user.
  DROVER_FIELDS(user, submit_host)
};

/// Asks an attempt's first node to send the job an AttemptBegan as soon as the script runs.
struct StartWatch {
  AttemptId attempt;
  DROVER_FIELDS(attempt)
};

/// The gateway's answer to an AccountCheck that names this node.
struct AccountVerdict {
  std::string user;
  std::string submit_host;
  std::optional<UserId> uid;  ///< The user's id on the node, if the node's door could tell.
  bool has_changed = false;   ///< The submit host has a new user id for the name.
  DROVER_FIELDS(user, submit_host, uid, has_changed)
};

/// What the planner wants of a node. It goes by a record that may be out of date, so the node
/// ignores a command that does not suit its phase.
struct PowerCommand {
  enum class Verb : uint8_t { wake, retire, keep, stop, give_up, check, reboot, kCount };
  Verb verb = Verb::wake;
  DROVER_FIELDS(verb)
};

enum class PoolProgram : uint8_t { start, stop, check, kCount };

/// How a program of the node's pool has ended. A check fails if it finds that the node is gone.
struct PoolProgramEnded {
  PoolProgram program = PoolProgram::start;
  std::optional<std::string> failure;
  DROVER_FIELDS(program, failure)
};

using NodeMessage =
    std::variant<AgentJoined, AgentLeft, Heartbeat, AttemptResult, Launch, StopOrder,
                 Acknowledgement, Tick, FaultPauseOver, AttemptReady, OtherNodesReady, NodeCommand,
                 PreemptOrder, SignalOrder, NodeSections, AccountRetry, StartWatch, AccountVerdict,
                 StepReport, LaunchOutcome, RecallOrder, RecallOverdue, PowerCommand,
                 PoolProgramEnded>;

}  // namespace drover
