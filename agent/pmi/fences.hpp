#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/pmi/messages.hpp"

namespace drover::pmi {

/// Collects the nodes' shares of PMIx fences. Fences over different sets of tasks can be under way
/// at once, and those over the same set end in the order in which they began.
class Fences {
 public:
  explicit Fences(const PmiLayout& layout);

  /// Takes a share from any node, this one included. If that completes a fence in which this node
  /// takes part, it returns the data of all the shares.
  std::optional<std::string> add(FenceShare share);

 private:
  uint32_t node_;
  size_t nodes_;
  std::vector<uint32_t> node_of_task_;
  /// The shares that wait, by set of tasks and then by node.
  std::map<std::vector<uint32_t>, std::map<uint32_t, std::deque<std::string>>> shares_;
};

}  // namespace drover::pmi
