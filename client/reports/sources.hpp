#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/replay/workload.hpp"

namespace drover::cli {

// Where workloads come from. In both, `cores` makes the machine one pool of that size.

/// Logs of one format, plain or gzip. A folder stands for the files in it.
Result<Workload> read_logs(const std::vector<std::string>& paths, std::optional<uint32_t> cores);

/// The ended jobs that the cluster in DROVER_DIR remembers, on the nodes that it has now.
Result<Workload> read_history(std::optional<uint32_t> cores);

}  // namespace drover::cli
