#include "dialects/common/cluster_facts.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "os/files.hpp"

namespace drover::frontend {

Result<const ClusterView*> ClusterFacts::view() {
  if (!view_ && submitter_->may_ask_server) {
    DROVER_TRY(Client client, submitter_->connect());
    DROVER_TRY(view_, client.call<ClusterView>(DescribeCluster{}));
  }
  return view_ ? &*view_ : &view_.emplace();
}

Result<bool> ClusterFacts::counts(std::string_view resource) {
  DROVER_TRY(const ClusterView* cluster, view());
  return cluster->licences.of(resource) > 0 ||
         std::ranges::any_of(cluster->nodes, [&](const NodeView& node) {
           return node.record.capacity.others.of(resource) > 0;
         });
}

Result<bool> ClusterFacts::describes(std::string_view name) {
  DROVER_TRY(const ClusterView* cluster, view());
  const std::string start = fmt::format("{}=", name);
  return std::ranges::any_of(cluster->nodes, [&](const NodeView& node) {
    return std::ranges::any_of(node.record.facts.properties,
                               [&](const std::string& one) { return one.starts_with(start); });
  });
}

Result<std::vector<std::string>> ClusterFacts::queues_matching(const std::string& pattern) {
  DROVER_TRY(const ClusterView* cluster, view());
  std::vector<std::string> names;
  for (const QueueView& queue : cluster->queues) {
    if (os::matches_pattern(queue.config.name, pattern, false)) {
      names.push_back(queue.config.name);
    }
  }
  return names;
}

Result<uint32_t> ClusterFacts::most_cores() {
  DROVER_TRY(const ClusterView* cluster, view());
  uint32_t most = 0;
  for (const NodeView& node : cluster->nodes) {
    most = std::max(most, node.record.capacity.cores);
  }
  return most;
}

}  // namespace drover::frontend
