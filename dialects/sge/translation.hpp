#pragma once

#include "dialects/common/drafting.hpp"

namespace drover::cli::sge {

inline constexpr std::string_view kPrefix = "#$";

Result<Words> read_directive(const Arguments& words, const std::string& place);

/// Turns a script and its directives into a job that behaves as it would under Grid Engine.
Result<Draft> translate(const Script& script, const std::vector<Option>& options,
                        const Submitter& submitter, Warnings& warnings, const Overrule& overrule);

}  // namespace drover::cli::sge
