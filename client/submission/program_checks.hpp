#pragma once

#include <string>
#include <string_view>

#include "client/submission/draft.hpp"

// Checks, at submission, of the script or program that a job is to run.
namespace drover::frontend {

/// Makes a job's name from the first word of its command, or from a whole line for the shell. All
/// users see names, so it leaves out the arguments and any variable that is set before the program.
std::string name_of_command(std::string_view command);

/// Refuses a script that has no #! line and whose name shows another language, such as job.py. A
/// shell would be given it, and could not run it.
Result<> check_interpreter(const Script& script, const Draft& draft);

/// Refuses a file on this host that the kernel would not run.
Result<> check_program(const os::Path& path);

/// Checks a word that a shell is to run in the job's folder. It refuses only a file that exists and
/// is not executable, since the shell may find programs that this host cannot see.
Result<> check_shell_command(const std::string& word, const Draft& draft,
                             const Submitter& submitter);

}  // namespace drover::frontend
