#pragma once

#include "client/submission/draft.hpp"

// Jobs whose node cannot share the submitter's files: those that run on Windows, and those that are
// submitted from a user's own machine.
namespace drover::frontend {

/// Whether the path starts with a drive letter, or with a server's name as in \\server\share.
bool is_windows_path(std::string_view text);

/// Whether the job asks for Windows, or is submitted from Windows and does not ask for Linux.
bool is_for_windows(const JobSpec& spec);

/// Refuses what the job's operating system cannot do. If its node cannot share the submitter's
/// files, it also makes the job start in its scratch folder, inherit no variables, and have its
/// output sent back.
Result<> adapt_to_target_system(Draft& draft, const Submitter& submitter);

}  // namespace drover::frontend
