#pragma once

#include "bench/findings.hpp"
#include "bench/scenario.hpp"

namespace drover::bench {

void print_results(const Scenario& scenario, const ScenarioResults& results);
std::string to_json(const Scenario& scenario, const ScenarioResults& results);
/// One page that needs no other file.
std::string to_html(const Scenario& scenario, const ScenarioResults& results);

}  // namespace drover::bench
