#pragma once

#include <string>
#include <vector>

#include "client/options/job_options.hpp"
#include "client/submission/dialect.hpp"
#include "client/submission/submission_builder.hpp"

namespace drover::frontend {

/// Adds a job for each line of a JSON Lines file, or of standard input if `path` is "-". A line's
/// own keys win over `defaults`.
Result<> read_jobs_file(const std::string& path, const std::vector<ChosenOption>& defaults,
                        const Submitter& submitter, DialectPicker pick_dialect,
                        SubmissionBuilder& builder);

}  // namespace drover::frontend
