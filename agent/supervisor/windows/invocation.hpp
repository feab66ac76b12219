#pragma once

#include "os/windows/launch.hpp"

// How a job's script or command becomes a process, with each argument still one piece of text.
namespace drover {

/// A script as its interpreter needs it: its line ends, its encoding, and its directives as
/// comments.
std::string script_for_windows(std::string_view script, bool is_powershell);

/// Runs the script that DROVER_SCRIPT names, and exits as the last program in it did. By itself,
/// `powershell -File` exits with 0 unless the script says `exit` or throws.
inline constexpr std::string_view kPowerShellRunner =
    "$global:LASTEXITCODE = 0\r\n"
    "& $env:DROVER_SCRIPT @args\r\n"
    "if ($? -or $LASTEXITCODE) { exit $LASTEXITCODE }\r\n"
    "exit 1\r\n";

/// Finds `words.front()` as cmd.exe would, from `launch`'s directory and variables, and fills in
/// the program and its command line. A .bat, .cmd or .ps1 file gets its interpreter; the last
/// of them needs kPowerShellRunner in the file `runner`.
Result<> invoke(std::vector<std::string> words, const os::Path& runner, os::Launch& launch);

}  // namespace drover
