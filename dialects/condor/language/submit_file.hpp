#pragma once

#include <string>
#include <string_view>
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

/// A macro that is given from outside the file.
struct Setting {
  std::string_view name;
  std::string_view value;
  std::string place;
  /// It counts as a line just above the queue statement, and not at the top of the file.
  bool comes_last = false;
};

/// The same, for a node of a DAG.
Result<std::vector<QueueStatement>> read_submit_file(const Script& file, const Macros& predefined,
                                                     const std::vector<Setting>& settings,
                                                     Sources& sources, const Submitter& submitter,
                                                     Warnings& warnings);

}  // namespace drover::frontend::condor
