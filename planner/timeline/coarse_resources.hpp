#pragma once

#include <algorithm>
#include <cstdint>

#include "core/model/common/resources.hpp"

namespace drover {

/// A fixed-size summary of what a node has free, or of what a job needs on one node. The indexes
/// use it to rule nodes and jobs out cheaply, before the exact test on Resources.
struct CoarseResources {
  uint32_t cores = 0;
  uint32_t gpus = 0;
  uint64_t memory = 0;
  bool is_whole_node = false;
  bool operator==(const CoarseResources&) const = default;

  [[nodiscard]] bool fits_in(const CoarseResources& available) const {
    return cores <= available.cores && gpus <= available.gpus && memory <= available.memory &&
           (!is_whole_node || available.is_whole_node);
  }
};

inline CoarseResources to_coarse(const Resources& resources, bool is_whole_node) {
  return {resources.cores, static_cast<uint32_t>(resources.others.of(kGpus)),
          resources.memory.count, is_whole_node};
}

inline CoarseResources least_of(const CoarseResources& a, const CoarseResources& b) {
  return {std::min(a.cores, b.cores), std::min(a.gpus, b.gpus), std::min(a.memory, b.memory),
          a.is_whole_node && b.is_whole_node};
}

inline CoarseResources most_of(const CoarseResources& a, const CoarseResources& b) {
  return {std::max(a.cores, b.cores), std::max(a.gpus, b.gpus), std::max(a.memory, b.memory),
          a.is_whole_node || b.is_whole_node};
}

}  // namespace drover
