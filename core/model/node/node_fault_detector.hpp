#pragma once

#include <optional>
#include <set>
#include <string>

#include "core/model/status/outcome.hpp"

namespace drover {

/// Decides from a node's results whether the node itself is at fault, rather than its jobs.
class NodeFaultDetector {
 public:
  /// A node drains itself after this many faults in a row, or this many different users in a row
  /// who have no account on it.
  static constexpr size_t kMostFaults = 3;

  /// Takes the next result. Returns the reason to drain the node, if there is now one.
  std::optional<std::string> judge(const AttemptResult& result, const std::string& owner,
                                   bool is_pausing);

 private:
  size_t faults_ = 0;
  /// Each user counts once. Otherwise one user without an account could drain every node.
  std::set<std::string> unknown_users_;
};

}  // namespace drover
