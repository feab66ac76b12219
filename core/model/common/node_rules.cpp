#include "core/model/common/node_rules.hpp"

#include <algorithm>

#include "core/base/limits.hpp"

namespace drover {

void NodeRules::override_by(const NodeRules& stronger) {
  const auto take = [&](auto... settings) {
    ((this->*settings = stronger.*settings ? stronger.*settings : this->*settings), ...);
  };
  take(&NodeRules::min_free_space, &NodeRules::kept_per_user, &NodeRules::max_processes,
       &NodeRules::max_scratch, &NodeRules::max_scratch_per_core, &NodeRules::health_interval,
       &NodeRules::container_runtime);
}

std::optional<Bytes> NodeRules::scratch_for(uint32_t cores) const {
  if (!max_scratch_per_core) {
    return max_scratch;
  }
  const uint64_t times = std::max(cores, 1U);
  const Bytes for_cores{std::min(max_scratch_per_core->count, limits::kAmount / times) * times};
  return std::min(max_scratch.value_or(for_cores), for_cores);
}

}  // namespace drover
