#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/submission/draft.hpp"

namespace drover::frontend {

/// A job's resources as Slurm, Grid Engine and LSF ask for them: so many tasks, with amounts for
/// each task, core or node. Drover's own request is a list of chunks, each of which is for one
/// node.
struct TaskShape {
  std::optional<uint32_t> nodes;
  std::optional<uint32_t> most_nodes;
  std::optional<uint32_t> tasks;
  std::optional<uint32_t> tasks_per_node;
  std::optional<uint32_t> cores_per_task;
  std::optional<Bytes> memory_per_core;
  std::optional<uint32_t> cores_per_gpu;
  std::optional<Bytes> memory_per_gpu;
  std::optional<uint32_t> least_cores_per_node;
  bool is_overcommitted = false;  ///< All the tasks on a node share the cores of one.
  std::vector<Amount> per_node;
  std::vector<Amount> per_task;
  std::vector<std::string> properties;
  std::vector<std::string> hosts;  ///< Hosts that must all be among the job's nodes.
  /// Each of these constraints is for one node, which is not among `hosts`.
  std::vector<std::string> node_constraints;
  /// Holds what is asked for the job as a whole, such as licences.
  ResourceRequest request;

  /// Sets an amount for each node, and replaces any earlier amount of that resource.
  void set_per_node(const Amount& amount);
  [[nodiscard]] bool counts_tasks() const { return tasks || tasks_per_node; }
  /// Refuses numbers of nodes and tasks that contradict each other.
  [[nodiscard]] Result<> check_counts() const;
};

/// Whether it is an amount of GPUs, of any type.
bool counts_gpus(const Amount& amount);
uint64_t gpus_among(const std::vector<Amount>& amounts);

/// Turns tasks into chunks. The tasks may go wherever there is room, unless the job asks for
/// something for each node. In that case they are spread evenly over as few of the queue's nodes as
/// can hold them. Each task becomes one line in the node file.
Result<ResourceRequest> request_for(const TaskShape& shape, const Submitter& submitter,
                                    std::string_view queue = {});

}  // namespace drover::frontend
