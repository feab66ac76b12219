#pragma once

#include <string_view>

#include "client/submission/dialect.hpp"
#include "dialects/common/options.hpp"

// Torque and Grid Engine both have a qsub, with options that overlap. A command line is Torque's
// unless it cannot be, or unless the user has chosen Grid Engine with `kQsubVariable`.
namespace drover::frontend::sge {

/// Whether the command line is Grid Engine's. It reads the script only if arguments follow it.
/// `torque_letters` are the options of Torque's qsub, in getopt's form.
bool is_own_command_line(const Arguments& arguments, std::string_view torque_letters);

/// Decides about a command line that is valid for both. It is Grid Engine's if the script is, and
/// one of them asks for something that only Grid Engine has. Otherwise it adds a warning for each
/// part that Grid Engine would read differently.
bool is_own_submission(const Arguments& arguments, const Script& script, Warnings& warnings);

}  // namespace drover::frontend::sge
