#pragma once

#include "bench/scenario_run/results.hpp"
#include "bench/scenario_run/scenario.hpp"

namespace drover::bench {

/// Runs a scenario to its end, showing progress. Once jobs have been accepted, any failure but an
/// interruption is returned in the findings.
Result<ScenarioResults> measure_scenario(const Scenario& scenario, const os::Path& scratch_parent);

/// The same, but it fails unless every job ended exactly once.
Result<ScenarioResults> measure_scenario_or_fail(const Scenario& scenario,
                                                 const os::Path& scratch_parent);

}  // namespace drover::bench
