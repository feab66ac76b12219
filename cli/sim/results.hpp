#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/reports/text_table.hpp"
#include "planner/replay/metrics.hpp"

namespace drover::cli {

struct ReplayResult {
  std::string name;
  std::string policy;
  std::optional<Overrun> overrun;
  ReplayMetrics metrics;
};

using Breakdown = std::vector<WaitFigures> ReplayMetrics::*;

std::string describe(const Workload& workload);
TextTable summary_of(const std::vector<ReplayResult>& results);
/// The first `most` rows, with the trials side by side.
TextTable breakdown_of(const std::vector<ReplayResult>& results, Breakdown breakdown, size_t most);

/// An object or, for several trials, an array of them.
std::string to_json(const Workload& workload, const std::vector<ReplayResult>& results);

}  // namespace drover::cli
