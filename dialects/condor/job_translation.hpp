#pragma once

#include "client/submission/dialect.hpp"
#include "dialects/condor/submit_file.hpp"

namespace drover::frontend::condor {

/// Makes one job from the commands that are in force at a queue statement.
Result<Draft> translate_job(const Macros& macros, Builtins builtins, const Submitter& submitter,
                            const AdjustDraft& adjust);

}  // namespace drover::frontend::condor
