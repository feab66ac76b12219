#pragma once

#include "os/windows/launch.hpp"

// How a job's script or command becomes a process, with each argument still one piece of text.
namespace drover {

/// A script as its interpreter needs it: its line ends, its encoding, and its directives as
/// comments.
std::string script_for_windows(std::string_view script, bool is_powershell);

/// Finds `words.front()` as cmd.exe would, from `launch`'s directory and variables, and fills in
/// the program and its command line. A .bat, .cmd or .ps1 file gets its interpreter.
Result<> invoke(std::vector<std::string> words, os::Launch& launch);

}  // namespace drover
