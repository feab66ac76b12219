#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ids.hpp"
#include "core/units.hpp"

namespace drover {

inline constexpr std::string_view kCores = "cores";
inline constexpr std::string_view kMemory = "memory";

/// So much of a named resource. Memory is in bytes.
struct Amount {
  std::string resource;
  uint64_t value = 0;
  DROVER_FIELDS(resource, value)
};

/// `count` nodes that have these properties, and these amounts on each.
struct Chunk {
  uint32_t count = 1;
  std::vector<Amount> amounts;
  std::vector<std::string> properties;
  DROVER_FIELDS(count, amounts, properties)
};

/// What a node has, or what a job takes of it.
struct Resources {
  uint32_t cores = 0;
  Bytes memory;
  DROVER_FIELDS(cores, memory)
  auto operator<=>(const Resources&) const = default;

  [[nodiscard]] bool fits_in(const Resources& room) const {
    return cores <= room.cores && memory <= room.memory;
  }
  Resources& operator+=(const Resources& other) {
    cores += other.cores;
    memory.count += other.memory.count;
    return *this;
  }
  Resources& operator-=(const Resources& other) {
    cores -= other.cores;
    memory.count -= other.memory.count;
    return *this;
  }
  /// What is left after `used`; nothing, where a node has shrunk below its running jobs.
  [[nodiscard]] Resources less(const Resources& used) const;
};

/// "4 cores and 8G of memory".
std::string to_string(const Resources& resources);

/// What a job asks for.
struct ResourceRequest {
  std::vector<Chunk> chunks;
  std::vector<Amount> job_wide;  ///< Totals that are not tied to a chunk.
  DROVER_FIELDS(chunks, job_wide)

  /// Over the whole job; nothing if it was not asked for.
  [[nodiscard]] std::optional<uint64_t> total(std::string_view resource) const;
  [[nodiscard]] std::optional<uint64_t> nodes() const;
  [[nodiscard]] Resources totals() const;
  /// Replaces whatever was asked for `resource`.
  void set_total(std::string_view resource, uint64_t value);
};

/// One node's part of an allocation.
struct Share {
  std::string node;
  Incarnation incarnation{};
  Resources resources;
  DROVER_FIELDS(node, incarnation, resources)
};

/// Where an attempt runs. Its script starts on the first node.
struct Allocation {
  AllocationId id{};
  std::vector<Share> shares;
  DROVER_FIELDS(id, shares)
};

}  // namespace drover
