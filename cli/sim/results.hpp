#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/reports/text_table.hpp"
#include "planner/replay/metrics.hpp"

namespace drover::frontend {

struct ReplayResult {
  std::string name;
  std::string policy;
  std::optional<Overrun> overrun;
  ReplayMetrics metrics;
};

using Breakdown = std::vector<WaitFigures> ReplayMetrics::*;

std::string describe(const Workload& workload);
TextTable summary_of(const std::vector<ReplayResult>& results);
/// A table by user or by size, with at most `most` rows and the replays side by side.
TextTable breakdown_of(const std::vector<ReplayResult>& results, Breakdown breakdown, size_t most);

/// Returns an object for one replay, or an array of objects for several.
std::string to_json(const Workload& workload, const std::vector<ReplayResult>& results);

}  // namespace drover::frontend
