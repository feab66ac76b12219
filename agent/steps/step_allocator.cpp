#include "agent/steps/step_allocator.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "core/base/text.hpp"

namespace drover::steps {
namespace {

using Counts = std::vector<uint32_t>;

Counts free_places(const std::vector<bool>& is_busy) {
  Counts places;
  for (uint32_t place = 0; place < is_busy.size(); ++place) {
    if (!is_busy[place]) {
      places.push_back(place);
    }
  }
  return places;
}

uint64_t sum_over(const Counts& nodes, const Counts& room) {
  return std::accumulate(nodes.begin(), nodes.end(), uint64_t{0},
                         [&](uint64_t sum, uint32_t node) { return sum + room[node]; });
}

/// Takes the required nodes, and then the others in the job's order. If those have too little room,
/// it takes the ones with the most.
std::optional<Counts> choose_nodes(const StepShape& shape, const Counts& room) {
  std::vector<bool> is_required(room.size());
  for (const uint32_t node : shape.required_nodes) {
    if (room[node] == 0) {
      return std::nullopt;
    }
    is_required[node] = true;
  }
  Counts others;
  for (uint32_t node = 0; node < room.size(); ++node) {
    if (room[node] > 0 && !is_required[node]) {
      others.push_back(node);
    }
  }
  for (const bool goes_by_room : {false, true}) {
    if (goes_by_room) {
      std::ranges::sort(others, {},
                        [&](uint32_t node) { return std::pair(-int64_t{room[node]}, node); });
    }
    Counts chosen = shape.required_nodes;
    uint64_t total = sum_over(chosen, room);
    const auto is_enough = [&] {
      return total >= shape.tasks && chosen.size() >= shape.least_nodes;
    };
    for (const uint32_t node : others) {
      if (chosen.size() < std::min(shape.most_nodes, shape.tasks) &&
          !(shape.packs && is_enough())) {
        chosen.push_back(node);
        total += room[node];
      }
    }
    if (is_enough()) {
      std::ranges::sort(chosen);
      return chosen;
    }
  }
  return std::nullopt;
}

/// Deals out tasks to the nodes in turn, until each has `most`. After each turn a node has a
/// multiple of `turn`.
void deal(const Counts& nodes, const Counts& most, uint32_t turn, Counts& tasks, uint32_t& left) {
  for (uint32_t before = 0; before != left;) {
    before = left;
    for (const uint32_t node : nodes) {
      const uint32_t more = std::min(
          {left, std::max(most[node], tasks[node]) - tasks[node], turn - (tasks[node] % turn)});
      tasks[node] += more;
      left -= more;
    }
  }
}

std::vector<std::string> gpu_types_of(const Resources& resources) {
  std::vector<std::string> types;
  for (const auto& [resource, count] : resources.others.amounts) {
    if (resource.starts_with(kGpuTypePrefix)) {
      types.insert(types.end(), count, resource.substr(kGpuTypePrefix.size()));
    }
  }
  const uint64_t total = resources.others.of(kGpus);
  return types.size() == total ? types : std::vector<std::string>(total);
}

}  // namespace

StepAllocator::StepAllocator(const std::vector<NodeShare>& shares) {
  for (const NodeShare& share : shares) {
    const Resources& resources = share.resources;
    idle_.push_back({share.slots, std::vector<bool>(resources.cores),
                     std::vector<bool>(resources.others.of(kGpus)), gpu_types_of(resources),
                     resources.memory.count > 0 ? std::optional(resources.memory) : std::nullopt});
    free_cores_ += resources.cores;
  }
  nodes_ = idle_;
}

std::vector<uint32_t> StepAllocator::free_gpus(const Node& node, const StepShape& shape) {
  Counts places = free_places(node.is_gpu_busy);
  std::erase_if(places, [&](uint32_t place) {
    const std::string& type = node.gpu_types[place];
    return !shape.gpu_type.empty() && !type.empty() && type != shape.gpu_type;
  });
  return places;
}

uint32_t StepAllocator::room_on(const Node& node, const StepShape& shape) {
  const auto cores = static_cast<uint64_t>(std::ranges::count(node.is_core_busy, false));
  const uint64_t gpus = free_gpus(node, shape).size();
  if (cores == 0 || gpus < shape.gpus_per_node ||
      (node.memory && *node.memory < shape.memory_per_node)) {
    return 0;
  }
  uint64_t room = std::min(shape.most_tasks_per_node, kMostTasksPerNode);
  if (!shape.overcommits) {
    // A job that overcommits its cores has more slots than cores, and its steps may fill them.
    const bool fills_slots = node.slots > node.is_core_busy.size() &&
                             cores == node.is_core_busy.size() && shape.cores_per_task == 1;
    room = std::min(room, fills_slots ? node.slots : cores / shape.cores_per_task);
  }
  if (shape.gpus_per_task > 0) {
    room = std::min(room, gpus / shape.gpus_per_task);
  }
  if (node.memory && shape.memory_per_task.count > 0) {
    room = std::min(room, node.memory->count / shape.memory_per_task.count);
  }
  return static_cast<uint32_t>(room);
}

uint32_t StepAllocator::cores_held_by_task(const Node& node, const StepShape& shape) {
  // A task that may use all of the job's cores holds as many as the job has for each of its tasks.
  // So no more such tasks run at once than the job has asked for, with memory for as many.
  const auto share = static_cast<uint32_t>(node.is_core_busy.size()) / std::max(node.slots, 1U);
  return shape.is_exact ? shape.cores_per_task : std::max(shape.cores_per_task, share);
}

std::optional<std::vector<NodeGrant>> StepAllocator::place(const Nodes& nodes,
                                                           const StepShape& shape) {
  Counts room;
  Counts slots;
  Counts by_cores;
  for (const Node& node : nodes) {
    room.push_back(room_on(node, shape));
    slots.push_back(std::min(room.back(), node.slots));
    by_cores.push_back(std::min(
        room.back(), static_cast<uint32_t>(node.is_core_busy.size()) / shape.cores_per_task));
  }
  for (const uint32_t node : shape.excluded_nodes) {
    room[node] = 0;
  }
  Counts tasks = shape.tasks_by_node;
  if (tasks.empty()) {
    const std::optional<Counts> chosen = choose_nodes(shape, room);
    if (!chosen) {
      return std::nullopt;
    }
    tasks.resize(nodes.size());
    uint32_t left = shape.tasks;
    for (const Counts& most : {Counts(nodes.size(), 1), shape.packs ? by_cores : slots, by_cores}) {
      deal(*chosen, most, shape.packs ? UINT32_MAX : shape.plane_size, tasks, left);
    }
    deal(*chosen, room, 1, tasks, left);
  }
  std::vector<NodeGrant> grants;
  for (uint32_t node = 0; node < nodes.size(); ++node) {
    const uint64_t count = tasks[node];
    if (count > room[node]) {
      return std::nullopt;
    }
    if (count > 0) {
      NodeGrant& grant = grants.emplace_back(NodeGrant{
          node, tasks[node], free_places(nodes[node].is_core_busy), free_gpus(nodes[node], shape),
          std::max(shape.memory_per_node, Bytes{shape.memory_per_task.count * count})});
      grant.cores.resize(
          std::min<uint64_t>(grant.cores.size(), count * cores_held_by_task(nodes[node], shape)));
      grant.gpus.resize(std::max<uint64_t>(shape.gpus_per_node, count * shape.gpus_per_task));
    }
  }
  size_t gpus = 0;
  std::ranges::for_each(grants, [&](const NodeGrant& grant) { gpus += grant.gpus.size(); });
  for (auto grant = grants.rbegin(); gpus > shape.most_gpus && grant != grants.rend(); ++grant) {
    if (!grant->gpus.empty()) {
      grant->gpus.pop_back();
      --gpus;
    }
  }
  return grants;
}

Result<> StepAllocator::check(const StepShape& shape) const {
  const auto is_node = [&](uint32_t node) { return node < idle_.size(); };
  const Counts& fixed = shape.tasks_by_node;
  if (shape.tasks == 0 || shape.tasks > kMostTasks || shape.cores_per_task == 0 ||
      shape.plane_size == 0) {
    return fail(Fault::over_limit, "a step may have from 1 to {} tasks", kMostTasks);
  }
  if (!std::ranges::all_of(shape.required_nodes, is_node) ||
      !std::ranges::all_of(shape.excluded_nodes, is_node) ||
      std::ranges::adjacent_find(shape.required_nodes, std::greater_equal{}) !=
          shape.required_nodes.end() ||
      shape.required_nodes.size() > std::min(shape.tasks, shape.most_nodes) ||
      (!fixed.empty() &&
       (fixed.size() != idle_.size() ||
        std::accumulate(fixed.begin(), fixed.end(), uint64_t{0}) != shape.tasks))) {
    return fail(Fault::invalid, "its nodes do not match its number of tasks or the job's nodes");
  }
  if (place(idle_, shape)) {
    return {};
  }
  StepShape simpler = shape;
  simpler.gpus_per_node = simpler.gpus_per_task = 0;
  if (place(idle_, simpler)) {
    return fail(Fault::unknown_resource, "it needs more GPUs than the job has");
  }
  simpler.memory_per_node = simpler.memory_per_task = {};
  if (place(idle_, simpler)) {
    return fail(Fault::bad_resource, "it needs more memory than the job has");
  }
  size_t cores = 0;
  std::ranges::for_each(idle_, [&](const Node& node) { cores += node.is_core_busy.size(); });
  return fail(Fault::over_limit, "the job has {} on {}{}", counted(cores, "core"),
              counted(idle_.size(), "node"),
              shape.tasks > kMostTasksPerNode
                  ? fmt::format(", and a step may have {} tasks on each", kMostTasksPerNode)
                  : "");
}

std::optional<std::vector<NodeGrant>> StepAllocator::take(const StepShape& shape) {
  auto grants = place(nodes_, shape);
  if (shape.overlaps) {
    return grants ? grants : place(idle_, shape);
  }
  if (grants) {
    mark(*grants, true);
  }
  return grants;
}

void StepAllocator::give_back(const StepShape& shape, const std::vector<NodeGrant>& grants) {
  if (!shape.overlaps) {
    mark(grants, false);
  }
}

void StepAllocator::mark(const std::vector<NodeGrant>& grants, bool is_busy) {
  for (const NodeGrant& grant : grants) {
    Node& node = nodes_[grant.node];
    std::ranges::for_each(grant.cores, [&](uint32_t core) { node.is_core_busy[core] = is_busy; });
    std::ranges::for_each(grant.gpus, [&](uint32_t gpu) { node.is_gpu_busy[gpu] = is_busy; });
    free_cores_ = is_busy ? free_cores_ - grant.cores.size() : free_cores_ + grant.cores.size();
    if (node.memory) {
      const uint64_t left = node.memory->count;
      node.memory = Bytes{is_busy ? left - grant.memory.count : left + grant.memory.count};
    }
  }
}

}  // namespace drover::steps
