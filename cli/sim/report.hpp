#pragma once

#include <string>
#include <vector>

#include "cli/sim/results.hpp"

namespace drover::frontend {

/// Shows the replays side by side, as one page of HTML.
std::string report_of(const std::string& source, const Workload& workload,
                      const std::vector<ReplayResult>& results);

}  // namespace drover::frontend
