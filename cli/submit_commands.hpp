#pragma once

#include "cli/commands.hpp"

// What `drover run` shares with `drover submit`.
namespace drover::frontend {

/// Makes the request for the jobs that the arguments describe. For `run` every operand is a script.
/// For `submit` only the first is, and the rest are its arguments.
Result<Submit> build_submission(const SubmitArgs& args, bool operands_are_scripts,
                                bool may_ask_server);

/// Submits the jobs in one request, so that all or none are accepted, and returns their ids.
Result<std::vector<JobId>> send_together(Client& client, Submit submit);

}  // namespace drover::frontend
