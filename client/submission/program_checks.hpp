#pragma once

#include <string>
#include <string_view>

#include "client/submission/draft.hpp"

// What can be known, at submission, of the program that a job runs.
namespace drover::cli {

/// A job's name, from the first word of its command or from a whole line for the shell. Everyone
/// sees names, so it has none of the arguments, and no variable that is set before the program.
std::string name_of_command(std::string_view command);

/// Refuses a script whose name shows that the shell, which would get it, cannot run it.
Result<> check_interpreter(const Script& script, const Draft& draft);

/// Refuses a file on this host that the kernel would not run.
Result<> check_program(const os::Path& path);

/// For a word that a shell is to run in the job's folder. It refuses only a file that is there and
/// is not executable, since the shell may find others that this host cannot see.
Result<> check_shell_command(const std::string& word, const Draft& draft,
                             const Submitter& submitter);

}  // namespace drover::cli
