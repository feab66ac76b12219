#pragma once

#include "core/protocol/client_protocol.hpp"

namespace drover::frontend {

/// The sums over a cluster's nodes and queues. Of a node that is not up, only what its jobs still
/// hold counts towards the cluster's resources.
struct ClusterTotals {
  size_t nodes_up = 0;
  Resources capacity;
  Resources used;
  StateCounts jobs;
};

inline ClusterTotals totals_of(const ClusterView& cluster) {
  ClusterTotals totals;
  for (const NodeView& node : cluster.nodes) {
    const bool is_up = node.record.state == NodeState::up;
    totals.nodes_up += is_up ? 1 : 0;
    totals.capacity += is_up ? node.record.capacity : node.used;
    totals.used += node.used;
  }
  for (const QueueView& queue : cluster.queues) {
    totals.jobs += queue.jobs;
  }
  return totals;
}

}  // namespace drover::frontend
