#pragma once

#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "os/files.hpp"

namespace drover {

// Support for the programs that a node runs around its jobs: prologues, epilogues, health checks,
// and the commands that clean up.

inline constexpr std::string_view kScriptPath =
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Refuses a script that could not be run, or that any other user could change or replace.
Result<> check_is_trusted(const os::Path& script);

/// A command that removes a folder with all its contents, even read-only ones. Run it as the owner.
std::vector<std::string> removal_command(const std::string& folder);
/// A command that moves a scratch folder into an attempt's kept folder. Run it as the owner.
std::vector<std::string> rescue_command(const std::string& scratch, const os::Path& kept);

/// The last line in the file, shortened and made printable.
std::string last_line_of(const os::Fd& file);

}  // namespace drover
