#pragma once

#include <vector>

#include "dialects/common/drafting.hpp"
#include "dialects/lsf/options.hpp"

namespace drover::frontend::lsf {

/// Turns a script and bsub's options into a job that behaves as it would under LSF. A later option
/// wins over an earlier one.
Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust);

}  // namespace drover::frontend::lsf
