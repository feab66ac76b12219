#pragma once

#include <set>
#include <string>

#include "core/base/error.hpp"
#include "os/files.hpp"

// Finds the files that a job has made or changed at the top of its directory. `place` is a path in
// that directory. While the job runs it is a list of the files that the job was given, and
// afterwards a folder with the changed ones. A job may add a line "- NAME" to have a file left out.
namespace drover::frontend {

Result<> list_given_files(const os::Path& place);

/// Puts the changed files in the folder, except for those whose paths are in `others`.
Result<> gather_changed_files(const os::Path& place, const std::set<std::string>& others);

}  // namespace drover::frontend
