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
  DROVER_FIELDS(has_cgroups, has_memory_limit, has_cpuset, binds_cores, has_job_objects)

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
  DROVER_FIELDS(sockets, system, architecture, properties, enforcement, release, clock_ahead,
                is_desktop, revision, disk, distribution, distribution_version)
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
  DROVER_FIELDS(name, capacity, state, note, facts, drained_for, lease, is_removed, remark,
                unknown_attempts, reconciled, missing_accounts, drained_by, drained_at)

  /// Returns the node with only the capacity that the planner may fill.
  [[nodiscard]] NodeRecord without_unknown_attempts() const;

  /// Whether the node meets a constraint, whose syntax is in constraint.hpp. Its name, system and
  /// architecture count as properties.
  [[nodiscard]] bool is(std::string_view constraint) const;
};

/// Returns the record for a configured node that has not joined yet. Its memory is not known, and
/// so is zero.
NodeRecord expected_node(const NodeConfig& config);

std::string_view to_string(NodeState state);

}  // namespace drover
