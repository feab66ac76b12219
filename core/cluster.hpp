#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/resources.hpp"

// Queues and nodes, as the configuration, the store and clients see them.
namespace drover {

inline constexpr Duration kDefaultGrace = std::chrono::seconds(5);

struct QueueConfig {
  std::string name;
  int32_t priority = 0;  ///< Added to each job's own.
  uint32_t default_cores = 1;
  std::optional<Bytes> default_memory;
  std::optional<Duration> default_time;
  Duration grace = kDefaultGrace;
  std::optional<uint32_t> max_cores;
  std::optional<Bytes> max_memory;
  std::optional<Duration> max_time;
  std::optional<uint32_t> max_running;
  std::optional<uint32_t> max_jobs;
  std::optional<uint32_t> max_jobs_per_user;
  DROVER_FIELDS(name, priority, default_cores, default_memory, default_time, grace, max_cores,
                max_memory, max_time, max_running, max_jobs, max_jobs_per_user)
};

enum class NodeState : uint8_t {
  down,     ///< Its agent is not connected.
  suspect,  ///< Connected, but silent or unable to start jobs. It gets no new work.
  up,
  kCount
};

struct NodeRecord {
  std::string name;
  Resources capacity;
  NodeState state = NodeState::down;
  std::string note;
  DROVER_FIELDS(name, capacity, state, note)
};

std::string_view to_string(NodeState state);

/// Names of queues and nodes stand in file names, columns and Torque's ids, so they are plain.
Result<> validate_plain_name(std::string_view name);

}  // namespace drover
