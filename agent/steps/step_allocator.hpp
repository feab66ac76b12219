#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/steps/step_messages.hpp"

namespace drover::steps {

/// Divides a job's cores, GPUs and memory among its steps. Two steps share none, unless one of them
/// overlaps. It does no I/O.
class StepAllocator {
 public:
  explicit StepAllocator(const std::vector<NodeShare>& shares);

  /// Fails if the step would not fit even with no other step running. The other functions take
  /// only shapes that have passed.
  [[nodiscard]] Result<> check(const StepShape& shape) const;
  /// Returns nothing if the step has to wait.
  std::optional<std::vector<NodeGrant>> take(const StepShape& shape);
  void give_back(const StepShape& shape, const std::vector<NodeGrant>& grants);
  [[nodiscard]] bool has_free_core() const { return free_cores_ > 0; }

 private:
  struct Node {
    uint32_t slots = 0;
    std::vector<bool> is_core_busy;
    std::vector<bool> is_gpu_busy;
    std::vector<std::string> gpu_types;  ///< A type is empty if it is not known.
    std::optional<Bytes> memory;         ///< What is left of it, if the job has a limit.
  };
  using Nodes = std::vector<Node>;

  static std::vector<uint32_t> free_gpus(const Node& node, const StepShape& shape);
  /// How many of the step's tasks the node has room for.
  static uint32_t room_on(const Node& node, const StepShape& shape);
  static uint32_t cores_held_by_task(const Node& node, const StepShape& shape);
  static std::optional<std::vector<NodeGrant>> place(const Nodes& nodes, const StepShape& shape);
  void mark(const std::vector<NodeGrant>& grants, bool is_busy);

  Nodes idle_;  ///< As they are with no step running.
  Nodes nodes_;
  size_t free_cores_ = 0;
};

}  // namespace drover::steps
