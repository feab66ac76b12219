#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/units.hpp"

// What the nodes of a step tell each other, and what a step's process and `drover-pmix` do. A
// task's number is its MPI rank, and a node's number is its position in the step.
namespace drover {

struct PmiLayout {
  std::string name;  ///< It is the same on all nodes, and no other step on any of them has it.
  std::vector<std::string> nodes;
  std::vector<uint32_t> node_of_task;
  uint32_t node = 0;  ///< This node.
  DROVER_FIELDS(name, nodes, node_of_task, node)

  [[nodiscard]] std::vector<uint32_t> own_tasks() const;
  [[nodiscard]] bool has_one_task() const { return node_of_task.size() == 1; }
};

/// Ends the step on all its nodes.
struct PmiAbort {
  uint32_t task = 0;
  int32_t exit_code = 1;
  std::string message;  ///< A whole sentence, which names the task. It is safe to print.
  DROVER_FIELDS(task, exit_code, message)

  /// For MPI_Abort. `reason` is the task's own text, and may be empty.
  static PmiAbort called_by(uint32_t task, int32_t code, const std::string& reason);
};

namespace pmi {

inline constexpr Bytes kLargestMessage = mebibytes(128);

struct KeyValue {
  std::string key;
  std::string value;
  DROVER_FIELDS(key, value)
};

/// Says that all of a node's tasks have entered a barrier of PMI-1 or PMI-2.
struct BarrierShare {
  uint32_t node = 0;
  std::vector<KeyValue> keys;  ///< Those that were put since the node's last share.
  DROVER_FIELDS(node, keys)
};

/// Says that a node's tasks, as far as they take part, have entered a fence of PMIx.
struct FenceShare {
  uint32_t node = 0;
  std::vector<uint32_t> tasks;  ///< Those that take part, in order. Empty means all.
  std::string data;
  DROVER_FIELDS(node, tasks, data)
};

/// Asks for what a task has published through PMIx, when no fence has carried it.
struct DataRequest {
  uint32_t node = 0;  ///< The node that asks.
  uint32_t task = 0;
  DROVER_FIELDS(node, task)
};

struct DataReply {
  DataRequest request;
  int32_t status = 0;  ///< One of libpmix's codes.
  std::string data;
  DROVER_FIELDS(request, status, data)
};

/// Says that a task has begun or finished its use of PMIx. It does not leave the node.
struct TaskState {
  uint32_t task = 0;
  bool has_finalized = false;
  DROVER_FIELDS(task, has_finalized)
};

using Message = std::variant<BarrierShare, FenceShare, DataRequest, DataReply, TaskState, PmiAbort>;

}  // namespace pmi
}  // namespace drover
