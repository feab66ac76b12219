#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/draft.hpp"
#include "cli/pbs/options.hpp"

namespace drover::cli::pbs {

/// Refuses, by name, the options that Drover has nothing for.
Result<> check_supported(const std::vector<Option>& options);

/// Turns a script and qsub's options, in rising order of precedence, into a job that behaves as it
/// would under Torque. `overrule` may change the draft before its files and variables are settled.
Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, std::vector<std::string>& warnings,
                        const std::function<Result<>(Draft&)>& overrule = {});

}  // namespace drover::cli::pbs
