#pragma once

#include "core/protocol/client_protocol.hpp"

namespace drover::frontend {

/// The sums over a cluster's nodes and queues. Only nodes that are up count towards its resources.
struct ClusterTotals {
  size_t nodes_up = 0;
  Resources capacity;
  Resources used;
  StateCounts jobs;
};

inline ClusterTotals totals_of(const ClusterView& cluster) {
  ClusterTotals totals;
  for (const NodeView& node : cluster.nodes) {
    if (node.record.state == NodeState::up) {
      ++totals.nodes_up;
      totals.capacity += node.record.capacity;
      totals.used += node.used;
    }
  }
  for (const QueueView& queue : cluster.queues) {
    totals.jobs += queue.jobs;
  }
  return totals;
}

}  // namespace drover::frontend
