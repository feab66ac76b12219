#include "dialects/slurm/commands/jobs/request.hpp"

#include <algorithm>
#include <span>

#include "core/base/text.hpp"
#include "core/model/common/constraint.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kHostPrefix = "host=";

std::span<const NodeShare> shares_of(const JobStatus& status) {
  return status.started && status.allocation ? status.allocation->shares
                                             : std::span<const NodeShare>();
}

/// The fewest nodes that the request could fit on.
uint64_t least_nodes(const JobSpec& spec) {
  uint64_t nodes = 0;
  for (const Chunk& chunk : spec.resources.chunks) {
    nodes += chunk.may_share_node ? 0 : chunk.count;
  }
  return std::max<uint64_t>(nodes, 1);
}

/// Lists GPUs and a site's own resources as they are asked for, with each GPU counted once.
std::vector<Amount> asked_amounts(const NamedAmounts& others) {
  std::vector<Amount> amounts = others.amounts;
  if (std::ranges::any_of(
          amounts, [](const Amount& one) { return one.resource.starts_with(kGpuTypePrefix); })) {
    std::erase_if(amounts, [](const Amount& one) { return one.resource == kGpus; });
  }
  return amounts;
}

}  // namespace

bool was_given(const JobSpec& spec, std::string_view option) {
  return is_one_of(option, spec.label(kGivenLabel).value_or(""));
}

bool is_batch(const JobSpec& spec) {
  return !spec.command.is_interactive && !spec.label("allocator");
}

NodeDemands demands_in(const std::vector<std::string>& constraints) {
  NodeDemands demands;
  const std::string disk_prefix = fmt::format("{}>=", kDisk);
  for (const std::string_view constraint : constraints) {
    if (constraint.starts_with(kHostPrefix) && constraint.find('|') == std::string_view::npos) {
      demands.hosts.emplace_back(constraint.substr(kHostPrefix.size()));
    } else if (constraint.starts_with('!') && constraint.substr(1).starts_with(kHostPrefix)) {
      demands.excluded.emplace_back(constraint.substr(kHostPrefix.size() + 1));
    } else if (constraint.starts_with(disk_prefix)) {
      demands.disk = parse_size(constraint.substr(disk_prefix.size())).value_or(Bytes{});
    } else if (constraint != kCurrentAgent) {
      demands.features.emplace_back(constraint);
    }
  }
  return demands;
}

NodeDemands demands_of(const JobSpec& spec) {
  const std::vector<Chunk>& chunks = spec.resources.chunks;
  if (chunks.empty()) {
    return {};
  }
  // Each host that the job names has a chunk of its own.
  NodeDemands demands = demands_in(chunks.front().properties);
  for (const Chunk& chunk : std::span(chunks).subspan(1)) {
    std::ranges::move(demands_in(chunk.properties).hosts, std::back_inserter(demands.hosts));
  }
  return demands;
}

std::vector<std::string> constraints_of(const NodeDemands& demands) {
  std::vector<std::string> constraints = demands.features;
  for (const std::string& host : demands.excluded) {
    constraints.push_back(fmt::format("!{}{}", kHostPrefix, host));
  }
  if (demands.disk.count > 0) {
    constraints.push_back(disk_constraint(demands.disk));
  }
  return constraints;
}

TaskShape shape_of(const JobSpec& spec) {
  const Part first = footprint_of(spec.resources).parts.front();
  const uint32_t own_tasks =
      spec.resources.chunks.empty() ? 1 : spec.resources.chunks.front().slots.value_or(1);
  NodeDemands demands = demands_of(spec);
  TaskShape shape;
  shape.tasks = static_cast<uint32_t>(task_count(spec));
  shape.cores_per_task = std::max(first.each.cores / own_tasks, 1U);
  shape.properties = constraints_of(demands);
  shape.hosts = std::move(demands.hosts);
  shape.request.licences = spec.resources.licences;
  shape.request.is_exclusive = spec.resources.is_exclusive;
  shape.request.fills_slots = spec.resources.fills_slots;
  shape.request.memory_rule = spec.resources.memory_rule;
  if (was_given(spec, "nodes")) {
    shape.most_nodes = shape.nodes = static_cast<uint32_t>(least_nodes(spec));
  }
  if (was_given(spec, "ntasks-per-node")) {
    shape.tasks_per_node = own_tasks;
  }

  if (was_given(spec, "mem-per-cpu")) {
    shape.memory_per_core = Bytes{first.each.memory.count / std::max(first.each.cores, 1U)};
  } else if (first.each.memory.count > 0) {
    shape.per_node.push_back({std::string(kMemory), first.each.memory.count});
  }
  for (const auto& [name, amount] : asked_amounts(first.each.others)) {
    const bool is_gpu = counts_gpus({name, amount});
    if (is_gpu && was_given(spec, "gpus-per-task")) {
      shape.per_task.push_back({name, amount / own_tasks});
    } else if (is_gpu && was_given(spec, "gpus")) {
      shape.request.job_wide.push_back({name, requested(spec).resources.others.of(name)});
    } else {
      shape.per_node.push_back({name, amount});
    }
  }
  return shape;
}

std::vector<std::string> queues_of(const JobView& job) {
  const JobSpec& spec = job.definition.spec;
  return job.status.started ? std::vector{spec.queue} : spec.queue_names();
}

std::vector<std::string> nodes_of(const JobStatus& status) {
  std::vector<std::string> nodes;
  std::ranges::transform(shares_of(status), std::back_inserter(nodes), &NodeShare::node);
  return nodes;
}

uint64_t task_count(const JobSpec& spec) {
  uint64_t tasks = 0;
  for (const Chunk& chunk : spec.resources.chunks) {
    tasks += uint64_t{chunk.count} * chunk.slots.value_or(1);
  }
  return std::max<uint64_t>(tasks, 1);
}

uint64_t node_count(const JobView& job) {
  const size_t nodes = shares_of(job.status).size();
  return nodes > 0 ? nodes : least_nodes(job.definition.spec);
}

Tres requested(const JobSpec& spec) {
  Tres tres{spec.resources.totals(), least_nodes(spec)};
  for (const Part& part : footprint_of(spec.resources).parts) {
    NamedAmounts& total = tres.resources.others;
    for (const auto& [name, amount] : part.each.others.amounts) {
      total.set(name, total.of(name) + (amount * part.count));
    }
  }
  return tres;
}

Tres allocated(const JobView& job) {
  Tres tres;
  for (const NodeShare& share : shares_of(job.status)) {
    tres.resources += share.resources;
    ++tres.nodes;
  }
  return tres.nodes > 0 ? tres : requested(job.definition.spec);
}

}  // namespace drover::frontend::slurm
