#pragma once

#include <string>
#include <vector>

#include "client/submission/dialect.hpp"
#include "dialects/condor/language/queue_statement.hpp"

// Reads HTCondor's submit files. Such a file is a list of definitions, each of which is a command
// or a macro, and of queue statements that make jobs from what has been defined so far. It may have
// conditions, and include other files.
namespace drover::frontend::condor {

/// Whether the file is a submit file, as opposed to a script.
bool is_submit_file(const Script& file);

/// Returns the file's queue statements. Each of `settings` is like "name=value", and counts as a
/// line at the top of the file.
Result<std::vector<QueueStatement>> read_submit_file(const Script& file,
                                                     const std::vector<std::string>& settings,
                                                     const Submitter& submitter,
                                                     Warnings& warnings);

}  // namespace drover::frontend::condor
