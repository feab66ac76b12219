#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/pmi/messages.hpp"
#include "core/base/error.hpp"

namespace drover::pmi {

inline constexpr size_t kLongestKey = 256;
inline constexpr size_t kLongestValue = 1024;
inline constexpr Bytes kMostKeyBytes = mebibytes(64);

/// Describes which ranks share a node, in the form of the key PMI_process_mapping. It returns
/// nothing if that would be too long for a value. MPI libraries then compare host names.
std::optional<std::string> process_mapping(const std::vector<uint32_t>& node_of_task);

/// One node's copy of the keys that a step's tasks have put with PMI-1 or PMI-2. A key reaches the
/// other nodes when all tasks of its own node have entered the barrier.
class KeySpace {
 public:
  explicit KeySpace(const PmiLayout& layout);

  Result<> put(KeyValue entry);
  /// Puts a key that stays on this node.
  Result<> put_here(KeyValue entry);
  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;

  /// Returns what to send to the other nodes, if this was the last of this node's tasks to enter.
  std::optional<BarrierShare> enter_barrier(uint32_t task);
  Result<> receive(BarrierShare share);
  /// Returns true once for each barrier, when all tasks of the step have entered it.
  bool leave_barrier();

 private:
  size_t own_tasks_;
  BarrierShare unsent_;
  std::map<std::string, std::string> values_;
  Bytes size_;
  std::set<uint32_t> entered_;
  /// For each node, the barriers that it has entered and this node has not left. A node can be one
  /// barrier ahead.
  std::vector<uint32_t> open_barriers_;
};

}  // namespace drover::pmi
