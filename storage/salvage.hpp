#pragma once

#include <vector>

#include "storage/reader.hpp"

namespace drover {

struct SalvageReport {
  uint64_t ended = 0;
  uint64_t held = 0;                ///< Live jobs, whose last changes may be missing.
  std::vector<JobNumber> given_up;  ///< Live, but without their scripts or some of their members.
  std::vector<JobNumber> missing;   ///< Between those that were found. Some may have expired.
  bool has_identity = false;        ///< Without it, nodes take the new store for another cluster's.
};

/// Builds a whole store in `fresh` from what can be read of a damaged one. No job in it starts
/// until it is released, since it may have run already.
Result<SalvageReport> salvage(const Store& damaged, Store& fresh, ClusterId spare_identity,
                              Time now);

}  // namespace drover
