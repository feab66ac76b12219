#pragma once

#include <optional>
#include <string>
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
  std::vector<Amount> per_node;
  std::vector<Amount> per_task;
  std::vector<std::string> properties;
  std::vector<std::string> hosts;  ///< Hosts that must all be among the job's nodes.
  /// Holds what is asked for the job as a whole, such as licences.
  ResourceRequest request;

  /// Sets an amount for each node, and replaces any earlier amount of that resource.
  void set_per_node(const Amount& amount);
};

/// Turns tasks into chunks. The tasks may go wherever there is room, unless the job asks for
/// something for each node. In that case they are packed onto as few nodes as the cluster's largest
/// node would allow. Each task becomes one line in the node file.
Result<ResourceRequest> request_for(const TaskShape& shape, const Submitter& submitter);

}  // namespace drover::frontend
