#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/replay/workload.hpp"

namespace drover::frontend {

// Reads workloads to replay. In both functions, `cores` makes the machine one pool of that size.

/// Reads logs of one format, plain or gzip. A folder stands for the files in it.
Result<Workload> read_logs(const std::vector<std::string>& paths, std::optional<uint32_t> cores);

/// Reads the ended jobs in the history of the cluster in DROVER_DIR, with the nodes that it has
/// now.
Result<Workload> read_history(std::optional<uint32_t> cores);

}  // namespace drover::frontend
