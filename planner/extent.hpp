#pragma once

#include <algorithm>
#include <cstdint>

#include "core/model/resources.hpp"

namespace drover {

/// The few numbers of a node's room, or of a job's need of it, by which indexes prune.
struct Extent {
  uint32_t cores = 0;
  uint32_t gpus = 0;
  uint64_t memory = 0;
  bool is_whole_node = false;
  bool operator==(const Extent&) const = default;

  [[nodiscard]] bool fits_in(const Extent& room) const {
    return cores <= room.cores && gpus <= room.gpus && memory <= room.memory &&
           (!is_whole_node || room.is_whole_node);
  }
};

inline Extent extent_of(const Resources& resources, bool is_whole_node) {
  return {resources.cores, static_cast<uint32_t>(resources.others.of(kGpus)),
          resources.memory.count, is_whole_node};
}

inline Extent least_of(const Extent& a, const Extent& b) {
  return {std::min(a.cores, b.cores), std::min(a.gpus, b.gpus), std::min(a.memory, b.memory),
          a.is_whole_node && b.is_whole_node};
}

inline Extent most_of(const Extent& a, const Extent& b) {
  return {std::max(a.cores, b.cores), std::max(a.gpus, b.gpus), std::max(a.memory, b.memory),
          a.is_whole_node || b.is_whole_node};
}

}  // namespace drover
