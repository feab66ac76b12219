#include "dialects/common/task_shape.hpp"

#include <algorithm>

#include "client/connection/queries.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/model/node/placement.hpp"

namespace drover::frontend {
namespace {

uint64_t divided_up(uint64_t total, uint64_t each) { return (total + each - 1) / each; }

/// Multiplies without overflow. A product that is too large stays above the limit, and is refused
/// later.
uint64_t times(uint64_t amount, uint64_t count) {
  return std::min(amount, (limits::kAmount / count) + 1) * count;
}

Result<uint64_t> fewest_nodes(const TaskShape& shape, uint64_t tasks, const Submitter& submitter) {
  if (tasks == 1 || !submitter.may_ask_server) {
    return 1;
  }
  DROVER_TRY(Client client, submitter.connect());
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  uint64_t most_tasks = 0;
  for (const NodeView& node : cluster.nodes) {
    if (has_properties(node.record, shape.properties)) {
      most_tasks = std::max<uint64_t>(
          most_tasks, node.record.capacity.cores / shape.cores_per_task.value_or(1));
    }
  }
  return most_tasks == 0 ? 1 : divided_up(tasks, most_tasks);
}

Chunk chunk_of(const TaskShape& shape, uint64_t count, uint64_t tasks) {
  const uint64_t cores = times(shape.cores_per_task.value_or(1), tasks);
  Chunk chunk{static_cast<uint32_t>(count), shape.per_node, shape.properties, false,
              static_cast<uint32_t>(tasks)};
  chunk.amounts.push_back({std::string(kCores), cores});
  if (shape.memory_per_core) {
    chunk.amounts.push_back({std::string(kMemory), times(shape.memory_per_core->count, cores)});
  }
  for (const auto& [resource, value] : shape.per_task) {
    chunk.amounts.push_back({resource, times(value, tasks)});
  }
  return chunk;
}

/// Spreads the tasks evenly over the nodes. The first nodes get any tasks that are left over, and
/// are the ones that are bound to named hosts.
std::vector<Chunk> spread(const TaskShape& shape, uint64_t nodes, uint64_t tasks) {
  std::vector<Chunk> chunks;
  for (uint64_t node = 0; node < nodes; ++node) {
    const uint64_t own = (tasks / nodes) + (node < tasks % nodes ? 1 : 0);
    if (node > shape.hosts.size() && chunks.back().slots == own) {
      ++chunks.back().count;
      continue;
    }
    chunks.push_back(chunk_of(shape, 1, own));
    if (node < shape.hosts.size()) {
      chunks.back().properties.push_back(shape.hosts[node]);
    }
  }
  return chunks;
}

}  // namespace

void TaskShape::set_per_node(const Amount& amount) {
  std::erase_if(per_node, [&](const Amount& old) { return old.resource == amount.resource; });
  per_node.push_back(amount);
}

Result<ResourceRequest> request_for(const TaskShape& shape, const Submitter& submitter) {
  ResourceRequest request = shape.request;
  if (shape.hosts.size() > shape.most_nodes.value_or(UINT32_MAX)) {
    return fail(
        Fault::conflict,
        "invalid number of nodes: the job must have all {} that it names, but may have only "
        "{}; name fewer, or raise --nodes",
        counted(shape.hosts.size(), "node"), *shape.most_nodes);
  }
  // Each named host gets its own copy of the properties, so their product needs a bound.
  if (shape.properties.size() * (shape.hosts.size() + 1) > limits::kChunks) {
    return fail(Fault::over_limit, "the resource request has more than {} parts; name fewer nodes",
                limits::kChunks);
  }
  if (!shape.nodes && !shape.tasks && !shape.tasks_per_node && !shape.cores_per_task &&
      !shape.memory_per_core && shape.per_task.empty() && shape.hosts.empty()) {
    // The job says nothing about tasks or nodes, so its queue's default decides its cores.
    std::ranges::copy(shape.per_node, std::back_inserter(request.job_wide));
    if (!shape.properties.empty()) {
      request.as_chunks().front().properties = shape.properties;
    }
    return request;
  }
  uint64_t nodes = std::max<uint64_t>(shape.nodes.value_or(0), shape.hosts.size());
  const uint64_t tasks =
      shape.tasks ? *shape.tasks : std::max<uint64_t>(nodes, 1) * shape.tasks_per_node.value_or(1);
  if (shape.tasks_per_node && shape.nodes && tasks > nodes * *shape.tasks_per_node) {
    return fail(Fault::conflict, "{} do not fit on {} with {} on each; make the three agree",
                counted(tasks, "task"), counted(nodes, "node"), *shape.tasks_per_node);
  }
  nodes = std::max(nodes, shape.tasks_per_node ? divided_up(tasks, *shape.tasks_per_node) : 0);
  const bool counts_nodes = !shape.per_node.empty() || request.is_exclusive || request.total(kGpus);
  if (nodes == 0 && (counts_nodes || tasks == 1)) {
    DROVER_TRY(nodes, fewest_nodes(shape, tasks, submitter));
  }
  if (tasks > limits::kCores || nodes > limits::kNodesPerJob) {
    return fail(Fault::over_limit, "a job may have {} tasks and {} nodes", limits::kCores,
                limits::kNodesPerJob);
  }
  if (nodes == 0) {
    request.chunks = {chunk_of(shape, tasks, 1)};
    request.chunks.front().may_share_node = true;
  } else {
    request.chunks = spread(shape, std::min(nodes, tasks), tasks);
  }
  return request;
}

}  // namespace drover::frontend
