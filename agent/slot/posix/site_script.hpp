#pragma once

#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "os/files.hpp"

namespace drover {

// The programs that a node runs around its jobs: prologues, epilogues, health checks, tidying up.

inline constexpr std::string_view kScriptPath =
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Refuses a script that could not be run, or that any other user could change or replace.
Result<> check_is_trusted(const os::Path& script);

/// Removes a folder and all that is in it, read-only folders too. Run it as the folder's owner.
std::vector<std::string> removal_command(const std::string& folder);
/// Moves a scratch folder into an attempt's kept folder. Run it as their owner.
std::vector<std::string> rescue_command(const std::string& scratch, const os::Path& kept);

/// The last line that was written to it, cut short and printable.
std::string last_line_of(const os::Fd& file);

}  // namespace drover
