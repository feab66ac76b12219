#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

// What a submit file takes from outside itself: other files, their names, and what commands print.
// All of it is done with this process's rights, so it is refused where the process drafts jobs for
// other users.
namespace drover::frontend::condor {

/// Returns the text of a file or, if `source` ends with a vertical bar, the output of a command.
Result<std::string> read_source(std::string_view source, Bytes limit);

/// Returns the paths that match any of the patterns, each once. A folder's path ends with a slash.
Result<std::vector<std::string>> find_paths(const std::vector<std::string>& patterns);

/// Runs a program with no shell, and fails unless it succeeds. Each system has its own version.
Result<std::string> output_of(std::vector<std::string> command, Bytes limit);

}  // namespace drover::frontend::condor
