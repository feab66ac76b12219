#pragma once

#include <vector>

#include "dialects/common/drafting.hpp"
#include "dialects/sge/options.hpp"

namespace drover::frontend::sge {

/// Turns a script and its directives into a job that behaves as it would under Grid Engine. Options
/// that tell qsub what to print or to wait for draw a warning.
Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust);

/// Does the same for qsub, which has called options_in_force() and acts on its own options.
Result<Draft> translate_for_qsub(const Script& script, const std::vector<Option>& options,
                                 const Submitter& submitter, Warnings& warnings,
                                 const AdjustDraft& adjust);

/// Whether the options ask only for a check, so that no job may be submitted.
bool asks_for_check(const ParsedArguments& given);

}  // namespace drover::frontend::sge
