#pragma once

#include "bench/findings.hpp"
#include "bench/scenario.hpp"

namespace drover::bench {

void print_findings(const Scenario& scenario, const Findings& findings);
std::string to_json(const Scenario& scenario, const Findings& findings);
/// One page that needs no other file.
std::string to_html(const Scenario& scenario, const Findings& findings);

}  // namespace drover::bench
