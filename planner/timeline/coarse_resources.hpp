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
  uint64_t others = 0;  ///< The sum of the amounts of a site's own resources.
  bool is_whole_node = false;
  bool operator==(const CoarseResources&) const = default;

  [[nodiscard]] bool fits_in(const CoarseResources& available) const {
    return cores <= available.cores && gpus <= available.gpus && memory <= available.memory &&
           others <= available.others && (!is_whole_node || available.is_whole_node);
  }
};

inline CoarseResources to_coarse(const Resources& resources, bool is_whole_node) {
  CoarseResources coarse{resources.cores, 0, resources.memory.count, 0, is_whole_node};
  for (const auto& [resource, value] : resources.others.amounts) {
    if (resource == kGpus) {
      coarse.gpus = static_cast<uint32_t>(value);
    } else if (!resource.starts_with(kGpuTypePrefix)) {
      coarse.others += value;
    }
  }
  return coarse;
}

inline CoarseResources least_of(const CoarseResources& a, const CoarseResources& b) {
  return {std::min(a.cores, b.cores), std::min(a.gpus, b.gpus), std::min(a.memory, b.memory),
          std::min(a.others, b.others), a.is_whole_node && b.is_whole_node};
}

inline CoarseResources most_of(const CoarseResources& a, const CoarseResources& b) {
  return {std::max(a.cores, b.cores), std::max(a.gpus, b.gpus), std::max(a.memory, b.memory),
          std::max(a.others, b.others), a.is_whole_node || b.is_whole_node};
}

}  // namespace drover
