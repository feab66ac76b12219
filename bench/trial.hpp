#pragma once

#include "bench/findings.hpp"
#include "bench/scenario.hpp"

namespace drover::bench {

/// Runs a scenario to its end, showing progress. Fails unless every job ended exactly once.
Result<Findings> run_trial(const Scenario& scenario, const os::Path& scratch_parent);

}  // namespace drover::bench
