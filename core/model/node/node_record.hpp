#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/common/resources.hpp"
#include "core/model/node/owner_presence.hpp"

// Nodes, as the store and clients see them.
namespace drover {

struct NodeConfig;

/// Several heartbeats fit into one lease, so that the loss of one does not freeze any job.
Duration heartbeat_interval(std::optional<Duration> lease);

enum class NodeState : uint8_t {
  down,  ///< Its agent is not connected.
  /// It is connected, but silent, unhealthy or unable to start jobs. It gets no new work.
  suspect,
  up,
  /// An operator, or the node itself, has taken it out of service. Its jobs go on running.
  drained,
  occupied,  ///< It is a desktop that is being kept free for its owner.
  kCount
};

/// The means that a node has to keep jobs within what they asked for.
struct Enforcement {
  bool has_cgroups = false;       ///< Without them, a subreaper keeps track of the job's processes.
  bool has_memory_limit = false;  ///< Without it, memory use is sampled.
  bool has_cpuset = false;        ///< Without it, a job could change its own CPU affinity.
  bool binds_cores = false;
  bool has_job_objects = false;  ///< It uses the Job Objects of Windows.
  bool fences_gpus = false;      ///< A job cannot open the devices of GPUs that are not its own.
  DROVER_FIELDS(has_cgroups, has_memory_limit, has_cpuset, binds_cores, has_job_objects,
                fences_gpus)

  [[nodiscard]] std::string_view containment() const {
    const std::string_view plain = has_job_objects ? "job object" : "subreaper";
    return has_cgroups ? "cgroup" : plain;
  }
  [[nodiscard]] std::string_view memory_limits() const {
    return has_memory_limit ? containment() : "sampled";
  }
  [[nodiscard]] std::string_view core_binding() const {
    const std::string_view means = has_cpuset ? "cpuset" : "affinity";
    return binds_cores ? means : "none";
  }
};

/// What a node reports about itself, besides its capacity.
struct NodeFacts {
  uint32_t sockets = 0;
  std::string system;
  std::string architecture;
  std::vector<std::string> properties;
  Enforcement enforcement;
  std::string release;
  Duration clock_ahead{};  ///< How far its clock was ahead of the server's when it last connected.
  bool is_desktop = false;
  uint32_t revision = 0;     ///< Its agent's kProtocolRevision.
  Bytes disk;                ///< The size of the disk that has its jobs' scratch folders.
  std::string distribution;  ///< This and the version are as /etc/os-release gives them.
  std::string distribution_version;
  bool can_reboot = false;          ///< Its host.toml names a program for that.
  bool has_stale_settings = false;  ///< Its host.toml has changed since the agent read it.
  std::optional<Time> leaves_at;    ///< It is a pilot, and every job must have ended by then.
  DROVER_FIELDS(sockets, system, architecture, properties, enforcement, release, clock_ahead,
                is_desktop, revision, disk, distribution, distribution_version, can_reboot,
                has_stale_settings, leaves_at)
};

/// An attempt that is on a node, as the node knows it.
struct HostedAttempt {
  AttemptId attempt;
  std::string owner;
  Resources resources;
  DROVER_FIELDS(attempt, owner, resources)
};

/// A user whose jobs a node cannot start. The node gets none of that user's jobs for a time.
struct MissingAccount {
  std::string user;
  std::string detail;
  DROVER_FIELDS(user, detail)
  bool operator==(const MissingAccount&) const = default;
};

/// The phases of a node of a pool, in the order in which it goes through them.
enum class PowerPhase : uint8_t {
  on,
  retiring,  ///< It gets no new work. It is stopped once the planner has seen that.
  stopping,
  asleep,
  waking,
  kCount
};

struct PowerStatus {
  PowerPhase phase = PowerPhase::on;
  Time since;
  uint32_t failures = 0;  ///< How often in a row it has failed to start, to stay or to stop.
  std::string failure;
  // The rest is copied from its pool's configuration.
  std::string pool;
  Duration wake_time{};
  std::optional<Duration> lifetime;
  bool is_disposable = false;
  DROVER_FIELDS(phase, since, failures, failure, pool, wake_time, lifetime, is_disposable)
  bool operator==(const PowerStatus&) const = default;

  /// When to try again what has failed.
  [[nodiscard]] Time retry_at() const { return since + pause_after(failures); }
  static Duration pause_after(uint32_t failures);
};

enum class RebootPhase : uint8_t {
  none,
  wanted,    ///< It waits until it is empty, and for its turn.
  ordered,   ///< It has not come back yet.
  checking,  ///< It is back, and its health check has yet to pass.
  kCount
};

struct RebootStatus {
  RebootPhase phase = RebootPhase::none;
  uint32_t at_once = 0;        ///< It waits while this many nodes are rebooting.
  Incarnation from{};          ///< The boot that is to end.
  bool stays_drained = false;  ///< It was drained before, for some other reason.
  DROVER_FIELDS(phase, at_once, from, stays_drained)
};

struct NodeRecord {
  std::string name;
  Resources capacity;
  NodeState state = NodeState::down;
  std::string note;
  NodeFacts facts;
  std::optional<std::string> drained_for;
  /// The longest lease that the node's supervisors may be holding, or nothing if it has no end.
  /// After a change to the configuration, the old value stays until the node has heard of the
  /// change.
  std::optional<Duration> lease = Duration(0);
  bool is_removed = false;
  std::string remark;  ///< An operator's comment, which has no effect.
  /// Attempts that the node is running but the store does not know, because they began after the
  /// backup from which it was restored. They are allowed to finish.
  std::vector<HostedAttempt> unknown_attempts;
  /// The latest restoration of the store since which the node has reported what it is running.
  Epoch reconciled{};
  std::vector<MissingAccount> missing_accounts;
  std::string drained_by;  ///< The operator who drained it, if one did.
  std::optional<Time> drained_at;
  std::optional<Time> since;  ///< When it came into its present state.
  PowerStatus power;
  RebootStatus reboot;
  DROVER_FIELDS(name, capacity, state, note, facts, drained_for, lease, is_removed, remark,
                unknown_attempts, reconciled, missing_accounts, drained_by, drained_at, since,
                power, reboot)

  /// Returns the node with the capacity that the planner may fill.
  [[nodiscard]] NodeRecord as_planned() const;

  [[nodiscard]] bool has_ever_joined() const { return !facts.release.empty(); }
  /// Whether it is down only because its pool has stopped it, or is starting it.
  [[nodiscard]] bool is_powered_down() const { return power.phase != PowerPhase::on; }
  /// Whether jobs may be planned on it for when it has woken.
  [[nodiscard]] bool can_be_woken() const {
    return (power.phase == PowerPhase::asleep || power.phase == PowerPhase::waking) &&
           !drained_for && !is_removed;
  }
  /// When such a node can be expected, if it is asked for as soon as it may be.
  [[nodiscard]] Time awake_at(Time now) const;
  /// Its state in a word, which tells more than NodeState does, such as "draining" or "asleep".
  [[nodiscard]] std::string_view condition(bool has_jobs) const;

  /// Whether the node meets a constraint, whose syntax is in constraint.hpp. Its name, system and
  /// architecture count as properties.
  [[nodiscard]] bool is(std::string_view constraint) const;
};

/// Returns the record for a configured node that has not joined yet. Its memory is not known, and
/// so is zero.
NodeRecord expected_node(const NodeConfig& config);

std::string_view to_string(NodeState state);

}  // namespace drover
