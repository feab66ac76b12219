#pragma once

#include <functional>

#include "dialects/common/drafting.hpp"

namespace drover::frontend::condor {

/// Calls `add` with each job of a submit file. A cluster with a single "queue N" becomes an array
/// if its jobs differ only in their arguments, variables and files. `settings` are like
/// "name=value", and define macros. `starts_submission` says that no job comes before these in the
/// same request.
Result<> translate(const Script& file, const Arguments& settings, bool starts_submission,
                   const Submitter& submitter, Warnings& warnings, const AdjustDraft& adjust,
                   const std::function<Result<>(Draft)>& add);

}  // namespace drover::frontend::condor
