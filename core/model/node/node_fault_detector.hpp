#pragma once

#include <optional>
#include <set>
#include <string>

#include "core/model/node/node_record.hpp"
#include "core/model/status/job_status.hpp"

namespace drover {

/// Judges from a node's results whether the node itself is what fails.
class NodeFaultDetector {
 public:
  /// Faults in a row, or users in a row with no account, after which a node drains itself.
  static constexpr size_t kMostFaults = 3;

  /// Why the node should be drained, if this result shows that it should.
  std::optional<std::string> judge(const AttemptResult& result, const std::string& owner,
                                   bool is_pausing);

 private:
  size_t faults_ = 0;
  /// One user's missing account says nothing of the node, or that user could drain them all.
  std::set<std::string> unknown_users_;
};

}  // namespace drover
