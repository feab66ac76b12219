#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/model/common/access.hpp"
#include "core/model/common/interruption.hpp"
#include "core/model/common/node_rules.hpp"
#include "core/model/job/command.hpp"
#include "core/model/job/environment.hpp"
#include "core/model/job/retry_rules.hpp"
#include "core/model/node/node_record.hpp"
#include "core/model/status/outcome.hpp"
#include "core/model/status/step.hpp"
#include "core/protocol/codec/wire.hpp"
#include "core/protocol/welcome.hpp"

// The messages between agents and the server. New alternatives go only at the end of a variant.
namespace drover {

/// The time since a node booted, including any time asleep. The server only sends it back, and
/// never compares it with its own clock.
using Uptime = Duration;

/// The first message on every connection. It lists each attempt whose result the server has not
/// acknowledged yet.
struct AgentHello {
  uint32_t version = kProtocolVersion;
  std::string node;
  Incarnation incarnation{};
  Resources capacity;
  std::vector<AttemptId> attempts;
  std::optional<ClusterId> cluster;  ///< The cluster that those attempts came from.
  Epoch epoch{};                     ///< The latest epoch that this node has seen.
  NodeFacts facts;
  Uptime stamp{};
  std::optional<std::string> health_problem;
  std::vector<HostedAttempt>
      /// The same attempts in more detail, for a server that has lost its records of them.
      hosted_attempts;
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
  PresentUse present_use;
  DROVER_FIELDS(attempt, usage, present_use)
};

/// An agent sends heartbeats only once its supervisors hold a lease from this connection.
struct Heartbeat {
  Uptime stamp{};
  std::optional<std::string> health_problem;  ///< Why its health check fails.
  OwnerPresence owner = OwnerPresence::away;
  /// The usage of all the node's attempts. It replaces the previous list.
  std::vector<UsageReport> usage;
  bool has_stale_settings = false;
  DROVER_FIELDS(stamp, health_problem, owner, usage, has_stale_settings)
};

/// Says that a node other than the first is ready to run the attempt's tasks.
struct AttemptReady {
  AttemptId attempt;
  DROVER_FIELDS(attempt)
};

/// Records of one attempt's steps, from its first node. The record of a step's end takes the place
/// of that of its start, in whichever order they arrive, so a repeat does no harm. They are not
/// acknowledged, but are durable once the attempt's result is.
struct StepReport {
  AttemptId attempt;
  std::vector<StepRecord> steps;
  DROVER_FIELDS(attempt, steps)
};

/// What became of a launch in a chain. If it has not started, it never will, and the node has
/// forgotten it. The attempt's number may then be used again, so the allocation tells them apart.
struct LaunchOutcome {
  AttemptId attempt;
  AllocationId allocation{};
  bool has_started = false;
  DROVER_FIELDS(attempt, allocation, has_started)
};

using FromAgent =
    std::variant<AgentHello, Heartbeat, AttemptResult, AttemptReady, StepReport, LaunchOutcome>;

/// One node's role in an attempt.
struct NodeRole {
  uint32_t position = 0;  ///< The job's script runs on the node at position 0.
  uint32_t nodes = 1;
  uint32_t slots = 0;  ///< The total over all nodes.
  /// This node's share comes first. The node at position 0 gets the shares of the others too.
  std::vector<NodeShare> shares;
  bool is_first_run = true;
  std::optional<Duration> time_limit;
  uint32_t checkpoints = 0;  ///< The number that earlier attempts have made.
  Time started;              ///< When the server started the attempt.
  uint32_t failures = 0;     ///< How many of the job's retries are used up.
  DROVER_FIELDS(position, nodes, slots, shares, is_first_run, time_limit, checkpoints, started,
                failures)

  [[nodiscard]] const NodeShare& own() const { return shares.at(0); }
};

/// Tells a node to start an attempt, and has everything that the node needs for that.
struct LaunchOrder {
  AttemptId attempt;
  std::string owner;
  std::string name;
  std::string queue;
  std::string account;
  std::string submit_host;
  NodeRole node_role;
  /// It may overrun its time limit until this, unless it is evicted.
  std::optional<Duration> extended_limit;
  std::optional<Warning> warning;
  std::optional<Checkpointing> checkpoint;
  std::optional<Duration> cpu_limit;
  Duration grace{};
  /// A rerunnable attempt is frozen when the node's lease runs out, since the server may then start
  /// the job elsewhere.
  bool is_rerunnable = true;
  Command command;
  std::string script;
  Packed<Environment> environment;
  JobNumber first_of_submission{};
  /// Jobs under the owner's name up to this number belonged to an earlier user of that name, who
  /// has been retired.
  JobNumber last_retired_job{};
  /// The user id that the server has verified for the owner on this node. If the node finds
  /// another, the name may have been given to another person since, so the job must not start.
  std::optional<UserId> owner_uid;
  bool may_exceed_memory = false;         ///< Its share's memory is set aside, but is no limit.
  std::optional<RetryRules> retry_rules;  ///< The node tells by them whether a failure is final.
  DROVER_FIELDS(attempt, owner, name, queue, account, submit_host, node_role, extended_limit,
                warning, checkpoint, cpu_limit, grace, is_rerunnable, command, script, environment,
                first_of_submission, last_retired_job, owner_uid, may_exceed_memory, retry_rules)

  /// Zero means no limit.
  [[nodiscard]] Bytes memory_limit() const {
    return may_exceed_memory ? Bytes{} : node_role.own().resources.memory;
  }
};

/// A launch in a chain. The node answers it with a LaunchOutcome. It is never sent twice.
struct ChainedLaunchOrder {
  LaunchOrder order;
  std::optional<AttemptId> after;  ///< The attempt that has its resources now.
  AllocationId allocation{};
  Duration patience{};  ///< The node gives it back if it has not started within this time.
  DROVER_FIELDS(order, after, allocation, patience)
};

/// Asks for a launch in a chain back. The node answers it with a LaunchOutcome.
struct RecallOrder {
  AttemptId attempt;
  AllocationId allocation{};
  DROVER_FIELDS(attempt, allocation)
};

struct StopOrder {
  AttemptId attempt;
  std::optional<Duration> grace;
  /// The server has given up on the attempt. So it is killed without being thawed first, and
  /// delivers no output.
  bool is_superseded = false;
  DROVER_FIELDS(attempt, grace, is_superseded)
};

/// Passes the planner's PreemptionRequest on to the node, with the attempt's current time limit.
struct PreemptOrder {
  AttemptId attempt;
  PreemptionRequest preemption;
  std::optional<Duration> time_limit;  ///< An alteration may have changed this since the launch.
  DROVER_FIELDS(attempt, preemption, time_limit)
};

/// Unlike the other orders, this one is not sent again after a lost connection.
struct SignalOrder {
  AttemptId attempt;
  Signal signal = Signal::term;
  SignalTarget recipients = SignalTarget::handlers;
  std::optional<uint32_t> step;  ///< If this is set, only that step gets the signal.
  DROVER_FIELDS(attempt, signal, recipients, step)
};

/// The answer to a hello or a heartbeat. The node's lease now runs from the stamp in that message.
struct LeaseRenewal {
  Uptime stamp{};
  DROVER_FIELDS(stamp)
};

/// Says that the attempt's result is durable at the server, so the node may forget it.
struct Acknowledgement {
  AttemptId attempt;
  DROVER_FIELDS(attempt)
};

/// Has the node run the program that its host.toml names for a reboot.
struct RebootOrder {};

using ToAgent = std::variant<Error, Welcome, LaunchOrder, StopOrder, Acknowledgement, LeaseRenewal,
                             PreemptOrder, SignalOrder, ChainedLaunchOrder, RecallOrder, NodeRules,
                             RebootOrder>;

/// Refuses a server that is not the one from which the node's attempts came, or that is an older
/// copy of it.
Result<> check_lineage(const AgentHello& hello, const Welcome& welcome);

/// Checks everything in an agent's message that the server would otherwise have to trust.
Result<> validate(const FromAgent& message);

}  // namespace drover
