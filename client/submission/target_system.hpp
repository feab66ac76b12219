#pragma once

#include "client/submission/draft.hpp"

// Jobs that run on another kind of system than their submitter's, or that come from a guest.
namespace drover::cli {

/// Whether it starts with a drive letter or a server's name.
bool is_windows_path(std::string_view text);

/// Whether the job names Windows, or names no system and comes from Windows.
bool is_for_windows(const JobSpec& spec);

/// Settles the job's system. If its node cannot share the submitter's files, the job starts in its
/// scratch folder, inherits no variables, and has its output brought back.
Result<> adapt_to_target_system(Draft& draft, const Submitter& submitter);

}  // namespace drover::cli
