#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/submission/draft.hpp"

namespace drover::cli {

/// A request in terms of tasks, as Slurm, Grid Engine and LSF make it.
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
  std::vector<std::string> hosts;  ///< Each must be among its nodes.
  /// Takes the rest: what is for the job as a whole.
  ResourceRequest request;

  /// In place of any earlier amount of it.
  void set_per_node(const Amount& amount);
};

/// Tasks go wherever there is room, unless something is asked for each node. Then they go on as few
/// nodes as the cluster's largest would allow. Each task is a line in the node file.
Result<ResourceRequest> request_for(const TaskShape& shape, const Submitter& submitter);

}  // namespace drover::cli
