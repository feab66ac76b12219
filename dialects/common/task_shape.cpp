#include "dialects/common/task_shape.hpp"

#include <algorithm>
#include <iterator>
#include <map>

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

/// One node's part of a total that is spread evenly. The first nodes get what is left over.
uint64_t share_of(uint64_t total, uint64_t node, uint64_t nodes) {
  return (total / nodes) + (node < total % nodes ? 1 : 0);
}

/// What one node needs for this many tasks, besides `amounts`.
Chunk chunk_of(const TaskShape& shape, uint64_t tasks, std::vector<Amount> amounts) {
  for (const auto& [resource, value] : shape.per_task) {
    amounts.push_back({resource, times(value, tasks)});
  }
  const uint64_t gpus = gpus_among(amounts);
  const uint64_t cores_per_task = shape.cores_per_task.value_or(1);
  const uint64_t cores = std::max({times(cores_per_task, shape.is_overcommitted ? 1 : tasks),
                                   gpus > 0 ? times(shape.cores_per_gpu.value_or(0), gpus) : 0,
                                   uint64_t{shape.least_cores_per_node.value_or(0)}});
  amounts.push_back({std::string(kCores), cores});
  if (shape.memory_per_core) {
    amounts.push_back({std::string(kMemory), times(shape.memory_per_core->count, cores)});
  } else if (shape.memory_per_gpu && gpus > 0) {
    amounts.push_back({std::string(kMemory), times(shape.memory_per_gpu->count, gpus)});
  }
  const uint64_t slots = shape.counts_tasks() ? tasks : cores / cores_per_task;
  return {1, std::move(amounts), shape.properties, false,
          static_cast<uint32_t>(std::min<uint64_t>(slots, limits::kCores + 1))};
}

/// With a number of tasks for each node, only the last node gets fewer, unless there are more nodes
/// than that calls for.
uint64_t tasks_on(const TaskShape& shape, uint64_t node, uint64_t nodes) {
  const uint64_t each = shape.tasks_per_node.value_or(1);
  if (!shape.tasks) {
    return each;
  }
  return shape.tasks_per_node && nodes == divided_up(*shape.tasks, each)
             ? std::min(each, *shape.tasks - (node * each))
             : share_of(*shape.tasks, node, nodes);
}

/// What the node at this position needs, if the job has this many.
Chunk chunk_for_node(const TaskShape& shape, uint64_t node, uint64_t nodes) {
  std::vector<Amount> amounts = shape.per_node;
  for (const Amount& total : shape.request.job_wide) {
    if (const uint64_t own = share_of(total.value, node, nodes); counts_gpus(total) && own > 0) {
      amounts.push_back({total.resource, own});
    }
  }
  return chunk_of(shape, tasks_on(shape, node, nodes), std::move(amounts));
}

std::vector<Chunk> spread(const TaskShape& shape, uint64_t nodes) {
  std::vector<Chunk> chunks;
  for (uint64_t node = 0; node < nodes; ++node) {
    Chunk chunk = chunk_for_node(shape, node, nodes);
    if (node < shape.hosts.size()) {
      chunk.properties.push_back("host=" + shape.hosts[node]);
    } else if (node - shape.hosts.size() < shape.node_constraints.size()) {
      chunk.properties.push_back(shape.node_constraints[node - shape.hosts.size()]);
    }
    chunk.count = chunks.empty() ? 1 : chunks.back().count;
    if (!chunks.empty() && chunks.back() == chunk) {
      ++chunks.back().count;
    } else {
      chunks.emplace_back(std::move(chunk)).count = 1;
    }
  }
  return chunks;
}

/// The sizes of the nodes that the job may have in this queue, with the number of nodes of each.
Result<std::map<Resources, uint64_t>> node_sizes(const TaskShape& shape, std::string_view queue,
                                                 const Submitter& submitter) {
  DROVER_TRY(Client client, submitter.connect());
  DROVER_TRY(const ClusterView cluster, client.call<ClusterView>(DescribeCluster{}));
  std::vector<std::string> properties = shape.properties;
  for (const QueueView& one : cluster.queues) {
    if (queue.empty() ? one.is_default : one.config.name == queue) {
      std::ranges::copy(one.config.properties, std::back_inserter(properties));
    }
  }
  std::map<Resources, uint64_t> sizes;
  for (const NodeView& node : cluster.nodes) {
    if (has_properties(node.record, properties)) {
      ++sizes[node.record.capacity];
    }
  }
  return sizes;
}

/// The fewest nodes that can hold the job. If the cluster is too small, it is the number that its
/// largest nodes would call for, so that the server's refusal names what is lacking.
uint64_t fewest_nodes(const TaskShape& shape, uint64_t least, uint64_t most,
                      const std::map<Resources, uint64_t>& sizes) {
  std::optional<uint64_t> if_there_were_more;
  for (uint64_t nodes = least; nodes <= most; ++nodes) {
    const Resources each =
        footprint_of({.chunks = {chunk_for_node(shape, 0, nodes)}}).parts.front().each;
    uint64_t fitting = 0;
    for (const auto& [size, count] : sizes) {
      fitting += each.fits_in(size) ? count : 0;
    }
    if (fitting >= nodes) {
      return nodes;
    }
    if (fitting > 0 && !if_there_were_more) {
      if_there_were_more = nodes;
    }
  }
  return if_there_were_more.value_or(least);
}

bool decides_cores(const TaskShape& shape) {
  return shape.nodes || shape.counts_tasks() || shape.cores_per_task || shape.memory_per_core ||
         shape.cores_per_gpu || shape.memory_per_gpu || shape.least_cores_per_node ||
         !shape.per_task.empty() || !shape.hosts.empty() || !shape.node_constraints.empty();
}

/// Returns nothing if the tasks may go wherever there is room.
Result<std::optional<uint64_t>> count_nodes(const TaskShape& shape, std::string_view queue,
                                            const Submitter& submitter) {
  uint64_t least = std::max<uint64_t>(shape.nodes.value_or(0),
                                      shape.hosts.size() + shape.node_constraints.size());
  if (shape.tasks && shape.tasks_per_node) {
    least = std::max(least, divided_up(*shape.tasks, *shape.tasks_per_node));
  }
  const uint64_t gpus = gpus_among(shape.request.job_wide);
  if (least == 0 && shape.tasks > 1 && shape.per_node.empty() &&
      !shape.request.needs_idle_nodes() && gpus == 0 && !shape.least_cores_per_node &&
      !shape.is_overcommitted) {
    return std::nullopt;
  }
  least = std::clamp<uint64_t>(least, 1, shape.tasks.value_or(UINT32_MAX));
  // Only tasks or GPUs that have not been assigned to nodes can call for more.
  const auto most = std::min<uint64_t>(
      {shape.most_nodes.value_or(shape.nodes.value_or(UINT32_MAX)), limits::kNodesPerJob,
       shape.tasks && !shape.tasks_per_node ? *shape.tasks : gpus});
  if (least >= most || !submitter.may_ask_server) {
    return least;
  }
  DROVER_TRY(const auto sizes, node_sizes(shape, queue, submitter));
  return fewest_nodes(shape, least, most, sizes);
}

}  // namespace

bool counts_gpus(const Amount& amount) { return cut(amount.resource, ':').first == kGpus; }

uint64_t gpus_among(const std::vector<Amount>& amounts) {
  return ResourceRequest{.job_wide = amounts}.total(kGpus).value_or(0);
}

void TaskShape::set_per_node(const Amount& amount) {
  std::erase_if(per_node, [&](const Amount& old) { return old.resource == amount.resource; });
  per_node.push_back(amount);
}

Result<> TaskShape::check_counts() const {
  if (hosts.size() + node_constraints.size() > most_nodes.value_or(UINT32_MAX)) {
    return fail(
        Fault::conflict,
        "invalid number of nodes: the job must have all {} that it names, but may have only "
        "{}; name fewer, or raise --nodes",
        counted(hosts.size() + node_constraints.size(), "node"), *most_nodes);
  }
  // Each named host gets its own copy of the properties, so their product needs a bound.
  if (properties.size() * (hosts.size() + 1) > limits::kChunks) {
    return fail(Fault::over_limit, "the resource request has more than {} parts; name fewer nodes",
                limits::kChunks);
  }
  const uint64_t most = most_nodes.value_or(nodes.value_or(0));
  if (tasks && tasks_per_node && nodes && *tasks > most * *tasks_per_node) {
    return fail(Fault::conflict, "{} do not fit on {} with {} on each; make the three agree",
                counted(*tasks, "task"), counted(most, "node"), *tasks_per_node);
  }
  return {};
}

Result<ResourceRequest> request_for(const TaskShape& shape, const Submitter& submitter,
                                    std::string_view queue) {
  DROVER_CHECK(shape.check_counts());
  ResourceRequest request = shape.request;
  DROVER_TRY(const std::optional<uint64_t> nodes, count_nodes(shape, queue, submitter));
  if (nodes > limits::kNodesPerJob) {
    return fail(Fault::over_limit, "a job may have {} tasks and {} nodes", limits::kCores,
                limits::kNodesPerJob);
  }
  if (!nodes) {
    request.chunks = {chunk_of(shape, 1, {})};
    request.chunks.front().count = shape.tasks.value();
    request.chunks.front().may_share_node = true;
  } else if (nodes > 1 || decides_cores(shape)) {
    request.chunks = spread(shape, *nodes);
    std::erase_if(request.job_wide, counts_gpus);
  } else {
    // The queue's default decides the job's cores.
    std::ranges::copy(shape.per_node, std::back_inserter(request.job_wide));
    if (!shape.properties.empty()) {
      request.as_chunks().front().properties = shape.properties;
    }
  }
  return request;
}

}  // namespace drover::frontend
