#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/connection/client.hpp"
#include "dialects/slurm/commands/listing/listing.hpp"

// The fields that sinfo shows of nodes and partitions. scontrol uses them too.

namespace drover::frontend::slurm {

/// The nodes that share a row. There are none in the row of a partition that has none.
struct NodeGroup {
  const ClusterView* cluster = nullptr;
  const QueueView* queue = nullptr;
  std::vector<const NodeView*> nodes;
};

/// Fetches the queues and the nodes, with the nodes in the order of their names.
Result<ClusterView> fetch_cluster(Client& client);
bool is_in_queue(const NodeView& node, const QueueView& queue);
bool is_responding(const NodeView& node);
/// The node's state and flags as scontrol shows them, as in {"MIXED", "DRAIN"}.
std::vector<std::string> state_flags(const NodeView& node);

std::span<const Field<NodeGroup>> node_fields();
/// Whether nodes may share a row even if they differ in this field. It is either a sum or, without
/// --exact, a size of which the least is shown.
bool is_aggregate(const Field<NodeGroup>& field, bool is_exact);
/// The value of one field. `name` must be a name that --Format accepts.
std::string field(const NodeGroup& group, std::string_view name);

}  // namespace drover::frontend::slurm
