#pragma once

#include <vector>

#include "storage/reader.hpp"

namespace drover {

struct SalvageReport {
  uint64_t ended = 0;
  uint64_t held = 0;  ///< Live jobs. They are held, since their last changes may be missing.
  /// Live jobs that were failed, because their scripts or some of their members are lost.
  std::vector<JobNumber> given_up;
  /// Numbers with no job, between those that were found. Some may simply have expired.
  std::vector<JobNumber> missing;
  /// Whether the cluster's id was found. Without it, nodes take the new store for another
  /// cluster's.
  bool has_identity = false;
};

/// Builds a consistent store in `fresh` from what can be read of a damaged one. No job in it starts
/// until it is released, since it may have run already.
Result<SalvageReport> salvage(const Store& damaged, Store& fresh, ClusterId spare_identity,
                              Time now);

}  // namespace drover
