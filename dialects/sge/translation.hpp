#pragma once

#include "dialects/common/drafting.hpp"

namespace drover::frontend::sge {

inline constexpr std::string_view kPrefix = "#$";

Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place);

/// Turns a script and its directives into a job that behaves as it would under Grid Engine.
Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust);

}  // namespace drover::frontend::sge
