#include "core/model/node/node_fault_detector.hpp"

#include <fmt/format.h>

namespace drover {

std::optional<std::string> NodeFaultDetector::judge(const AttemptResult& result,
                                                    const std::string& owner, bool is_pausing) {
  const Outcome& outcome = result.outcome;
  if (outcome.reason == Reason::node_fault) {
    faults_ += is_pausing ? 0 : 1;  // Launches that fail together count as one fault.
  } else if (outcome.reason == Reason::no_account && !result.has_lookup_failed) {
    unknown_users_.insert(owner);
  } else if (result.started) {
    *this = {};
  }
  if (faults_ < kMostFaults && unknown_users_.size() < kMostFaults) {
    return result.node_problem;
  }
  *this = {};
  return fmt::format("{} launches in a row failed: {}", kMostFaults, outcome.detail);
}

}  // namespace drover
