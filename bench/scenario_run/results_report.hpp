#pragma once

#include "bench/scenario_run/results.hpp"
#include "bench/scenario_run/scenario.hpp"

namespace drover::bench {

void print_results(const Scenario& scenario, const ScenarioResults& results);
std::string to_json(const Scenario& scenario, const ScenarioResults& results);
/// Returns one page of HTML that needs no other file.
std::string to_html(const Scenario& scenario, const ScenarioResults& results);

}  // namespace drover::bench
