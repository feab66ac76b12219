#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/model/common/interruption.hpp"
#include "core/protocol/client_protocol.hpp"

// What agents and the server say to each other. Variants only ever grow at the end.
namespace drover {

/// A node's own time since it booted, sleep included. The server only ever echoes it.
using Uptime = Duration;

/// Opens every connection, listing each attempt whose result has not been acknowledged.
struct AgentHello {
  uint32_t version = kProtocolVersion;
  std::string node;
  Incarnation incarnation{};
  Resources capacity;
  std::vector<AttemptId> attempts;
  std::optional<ClusterId> cluster;  ///< The cluster that those attempts came from.
  Epoch epoch{};                     ///< The latest that this node has seen.
  NodeFacts facts;
  Uptime stamp{};
  std::optional<std::string> health_problem;
  std::vector<HostedAttempt>
      hosted_attempts;  ///< Those attempts in full, for a server that has lost them.
  std::optional<Time> clock;
  OwnerPresence owner = OwnerPresence::away;
  /// Whether its heartbeats list the usage of running attempts. Those of release 0.1.0 do not.
  bool reports_usage = false;
  DROVER_FIELDS(version, node, incarnation, capacity, attempts, cluster, epoch, facts, stamp,
                health_problem, hosted_attempts, clock, owner, reports_usage)
};

/// What a running attempt has used on one node so far.
struct UsageReport {
  AttemptId attempt;
  Usage usage;
  DROVER_FIELDS(attempt, usage)
};

/// Sent only once the agent's supervisors hold a lease from this connection.
struct Heartbeat {
  Uptime stamp{};
  std::optional<std::string> health_problem;  ///< Why its health check fails.
  OwnerPresence owner = OwnerPresence::away;
  std::vector<UsageReport> usage;  ///< All that the node knows. It replaces the last list.
  DROVER_FIELDS(stamp, health_problem, owner, usage)
};

/// A node other than the first is prepared for the attempt's tasks.
struct AttemptReady {
  AttemptId attempt;
  DROVER_FIELDS(attempt)
};

using FromAgent = std::variant<AgentHello, Heartbeat, AttemptResult, AttemptReady>;

/// One node's place in an attempt.
struct NodeRole {
  uint32_t position = 0;  ///< The script runs at 0.
  uint32_t nodes = 1;
  uint32_t slots = 0;  ///< Over all nodes.
  /// This node's first. The node at position 0 gets the others' too.
  std::vector<NodeShare> shares;
  bool is_first_run = true;
  std::optional<Duration> time_limit;
  uint32_t checkpoints = 0;  ///< Made by earlier attempts.
  DROVER_FIELDS(position, nodes, slots, shares, is_first_run, time_limit, checkpoints)

  [[nodiscard]] const NodeShare& own() const { return shares.at(0); }
};

struct LaunchOrder {
  AttemptId attempt;
  std::string owner;
  std::string name;
  std::string queue;
  std::string account;
  std::string submit_host;
  NodeRole node_role;
  std::optional<Duration> extended_limit;  ///< It may run this long, unless it is evicted.
  std::optional<Warning> warning;
  std::optional<Checkpointing> checkpoint;
  std::optional<Duration> cpu_limit;
  Duration grace{};
  bool is_rerunnable = true;  ///< Then it freezes when the lease runs out.
  Command command;
  std::string script;
  Packed<Environment> environment;
  JobNumber batch{};
  /// Jobs under the owner's name up to this number were those of a user who has been retired.
  JobNumber last_retired_job{};
  /// The user id that the server has verified for the owner on this node. If the node finds
  /// another, the name may have been given to another person since, so the job must not start.
  std::optional<UserId> owner_uid;
  DROVER_FIELDS(attempt, owner, name, queue, account, submit_host, node_role, extended_limit,
                warning, checkpoint, cpu_limit, grace, is_rerunnable, command, script, environment,
                batch, last_retired_job, owner_uid)
};

struct StopOrder {
  AttemptId attempt;
  std::optional<Duration> grace;
  /// The server has given it up, so it is killed without thawing, and delivers nothing.
  bool is_superseded = false;
  DROVER_FIELDS(attempt, grace, is_superseded)
};

struct PreemptOrder {
  AttemptId attempt;
  PreemptionRequest preemption;
  std::optional<Duration> time_limit;  ///< Which an alteration may have changed.
  DROVER_FIELDS(attempt, preemption, time_limit)
};

/// Unlike the others, it is sent only once.
struct SignalOrder {
  AttemptId attempt;
  Signal signal = Signal::term;
  SignalTarget recipients = SignalTarget::handlers;
  DROVER_FIELDS(attempt, signal, recipients)
};

/// Answers a hello or a heartbeat: the node's lease runs from that stamp.
struct LeaseRenewal {
  Uptime stamp{};
  DROVER_FIELDS(stamp)
};

/// The attempt's result is durable at the server, so the node may forget it.
struct Acknowledgement {
  AttemptId attempt;
  DROVER_FIELDS(attempt)
};

using ToAgent = std::variant<Error, Welcome, LaunchOrder, StopOrder, Acknowledgement, LeaseRenewal,
                             PreemptOrder, SignalOrder>;

/// Refuses a server that is not the one a node's attempts came from, or is an older copy of it.
Result<> check_lineage(const AgentHello& hello, const Welcome& welcome);

/// Checks all that the server would otherwise have to take on trust.
Result<> validate(const FromAgent& message);

}  // namespace drover
