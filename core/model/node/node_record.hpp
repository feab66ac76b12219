#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/common/access.hpp"
#include "core/model/common/resources.hpp"
#include "core/model/node/owner_presence.hpp"
#include "core/model/policy/policy.hpp"

// Nodes, as the store and clients see them.
namespace drover {

/// Several heartbeats fit in a lease, so that losing one freezes nothing.
Duration heartbeat_interval(std::optional<Duration> lease);

enum class NodeState : uint8_t {
  down,     ///< Its agent is not connected.
  suspect,  ///< Connected, but silent, unhealthy or unable to start jobs. It gets no new work.
  up,
  drained,   ///< Taken out of service, by an operator or by itself. Its jobs run on.
  occupied,  ///< A desktop that is kept for its owner.
  kCount
};

/// How a node holds its jobs to what they asked for.
struct Enforcement {
  bool has_cgroups = false;       ///< Else a subreaper holds the processes.
  bool has_memory_limit = false;  ///< Else memory is sampled.
  bool has_cpuset = false;        ///< Else a job could change its own affinity.
  bool binds_cores = false;
  bool has_job_objects = false;  ///< Those of Windows.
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

/// What a node says of itself, besides its size.
struct NodeFacts {
  uint32_t sockets = 0;
  std::string system;
  std::string architecture;
  std::vector<std::string> properties;
  Enforcement enforcement;
  std::string release;
  Duration clock_ahead{};  ///< Of the server's, when it last connected.
  bool is_desktop = false;
  DROVER_FIELDS(sockets, system, architecture, properties, enforcement, release, clock_ahead,
                is_desktop)
};

/// An attempt as its node knows it.
struct HostedAttempt {
  AttemptId attempt;
  std::string owner;
  Resources resources;
  DROVER_FIELDS(attempt, owner, resources)
};

/// A user whose jobs a node cannot start, and so does not get for a time.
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
  /// The longest lease that its supervisors may hold; absent if that has no end. It outlasts a
  /// change to the configuration until the node has heard of that.
  std::optional<Duration> lease = Duration(0);
  bool is_removed = false;
  std::string remark;  ///< An operator's, which changes nothing.
  /// Attempts that began after the backup that the store came from. They run to their ends.
  std::vector<HostedAttempt> unknown_attempts;
  Epoch reconciled{};  ///< The latest restoration after which the node has been heard from.
  std::vector<MissingAccount> missing_accounts;
  DROVER_FIELDS(name, capacity, state, note, facts, drained_for, lease, is_removed, remark,
                unknown_attempts, reconciled, missing_accounts)

  /// The node as the planner may fill it.
  [[nodiscard]] NodeRecord without_unknown_attempts() const;

  /// Its name, system and architecture count among its properties.
  [[nodiscard]] bool is(std::string_view property) const;
};

/// A node that has yet to join. It has no memory, since that is not known.
NodeRecord expected_node(const NodeConfig& config);

std::string_view to_string(NodeState state);

/// Names of queues and nodes stand in file names, columns and Torque's ids, so they are plain.
Result<> validate_plain_name(std::string_view name);

}  // namespace drover
