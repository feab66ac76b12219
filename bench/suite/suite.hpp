#pragma once

#include "bench/harness/cleanup.hpp"
#include "bench/suite/report.hpp"

namespace drover::bench {

/// Measures the cluster in DROVER_DIR with real jobs, and cancels only those afterwards.
Result<Report> measure_own_cluster(const ScratchFolder& scratch, const Sizes& sizes);

/// Measures scratch clusters beside the spawn floor and the peers, which `peer_script` drives.
Result<Report> measure_suite(const ScratchFolder& scratch, const Sizes& sizes,
                             const os::Path& peer_script, const std::vector<std::string>& peers);

}  // namespace drover::bench
