#pragma once

#include "dialects/common/drafting.hpp"

namespace drover::cli::condor {

/// Hands over the jobs of a submit file. A lone "queue N" makes an array, if its jobs differ only
/// in their arguments, variables and files.
Result<> translate(const Script& file, bool starts_submission, const Submitter& submitter,
                   Warnings& warnings, const AdjustDraft& adjust,
                   const std::function<Result<>(Draft)>& add);

}  // namespace drover::cli::condor
