#pragma once

#include "cli/commands.hpp"

// What `drover run` shares with `drover submit`.
namespace drover::cli {

/// For `run` every operand is a script; for `submit` the first is, and the rest are its arguments.
Result<Submit> build_submission(const SubmitArgs& args, bool operands_are_scripts,
                                bool may_ask_server);

Result<std::vector<JobId>> send_together(Client& client, Submit submit);

}  // namespace drover::cli
