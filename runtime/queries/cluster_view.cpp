#include "runtime/queries/cluster_view.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "core/model/common/gpu_shares.hpp"
#include "core/model/node/placement.hpp"

namespace drover {
namespace {

/// Each node, with what its running jobs take of it.
std::vector<NodeView> view_nodes(const Reader& reader) {
  std::vector<NodeView> nodes;
  std::map<std::string, size_t> positions;
  for (NodeRecord& record : reader.nodes()) {
    positions[record.name] = nodes.size();
    NodeView& node = nodes.emplace_back(NodeView{std::move(record)});
    for (const HostedAttempt& unknown : node.record.unknown_attempts) {
      node.used += unknown.resources;
      ++node.jobs;
    }
  }
  reader.for_each_running([&](const JobId& id, const JobStatus& attempt) {
    for (const NodeShare& share : attempt.allocation.value().shares) {
      if (const auto found = positions.find(share.node);
          found != positions.end() && !share.is_vacated) {
        Resources taken = share.resources;
        taken.cores = attempt.has_lent_cores() ? 0 : taken.cores;
        nodes[found->second].used += taken;
        ++nodes[found->second].jobs;
        nodes[found->second].occupants.push_back({id, taken.cores});
      }
    }
  });
  return nodes;
}

NamedAmounts licences_in_use(const Reader& reader) {
  NamedAmounts used;
  reader.for_each_running([&](const JobId& id, const JobStatus& /*attempt*/) {
    used += footprint_of(reader.definition(id.number).value().spec.resources).licences;
  });
  return used;
}

}  // namespace

ClusterView view_cluster(const Reader& reader, const Policy& in_force,
                         const std::string& default_queue, bool shows_jobs, Time now) {
  ClusterView view{
      .nodes = view_nodes(reader),
      .licences = in_force.licences,
      .licences_used = in_force.licences.amounts.empty() ? NamedAmounts{} : licences_in_use(reader),
      .now = now,
      .release = DROVER_VERSION,
      .restoration = in_force.restoration};
  const std::vector<QueueCounts> queue_counts = reader.queue_counts();
  for (const QueueConfig& queue : in_force.queues) {
    const auto counts = std::ranges::find(queue_counts, queue.name, &QueueCounts::queue);
    view.queues.push_back({queue, queue.name == default_queue,
                           counts == queue_counts.end() ? StateCounts{} : counts->jobs});
  }
  for (NodeView& node : view.nodes) {
    // A GPU that is shared is in use.
    Resources& used = node.used;
    for (const Amount& bin : std::vector(used.others.amounts)) {
      if (is_gpu_bin(bin)) {
        used.add(std::string(kGpuTypePrefix).append(type_of_bin(bin.resource)), 1);
      }
    }
    remove_gpu_shares(used);
    if (!shows_jobs) {
      node.occupants.clear();
      node.record.unknown_attempts.clear();
    }
  }
  for (const NodeConfig& declared : in_force.nodes) {
    if (!reader.node(declared.name)) {
      view.nodes.push_back(
          {expected_node(in_force.node(declared.name).merged_for(expected_node(declared)))});
    }
  }
  std::ranges::sort(view.nodes, {},
                    [](const NodeView& node) -> const std::string& { return node.record.name; });
  return view;
}

}  // namespace drover
