#pragma once

#include "dialects/common/drafting.hpp"

namespace drover::frontend::lsf {

inline constexpr std::string_view kPrefix = "#BSUB";

/// Parses bsub's options, up to the first operand.
Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place);

/// Turns a script and bsub's options into a job that behaves as it would under LSF. A later option
/// wins over an earlier one.
Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust);

}  // namespace drover::frontend::lsf
