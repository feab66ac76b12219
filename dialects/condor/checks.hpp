#pragma once

#include <set>
#include <string>

#include "client/submission/dialect.hpp"
#include "dialects/condor/submit_file.hpp"

// Checks on the lines that a submit file has added since its last queue statement.
namespace drover::frontend::condor {

/// Refuses the commands that are not supported, and warns of those that have no effect. Any name
/// that is no command is a macro, which has no effect unless it is used. `text` is the whole file
/// in lower case, and is searched for such uses.
Result<> check_commands(const std::string& text, const QueueStatement& queue, Warnings& warnings);

/// Warns of each macro that is used but not defined. It expands to nothing, which is usually a
/// mistake. `seen` collects the names, so that each draws only one warning.
Result<> check_macros(const QueueStatement& queue, std::set<std::string>& seen, Warnings& warnings);

}  // namespace drover::frontend::condor
