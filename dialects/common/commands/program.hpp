#pragma once

#include <span>
#include <string_view>

#include "client/connection/client.hpp"
#include "dialects/common/options.hpp"

// All the commands of one dialect are links to one executable, which looks at the name that it was
// called by to see which command to run.

namespace drover::frontend {

/// One command, such as qsub. `body` returns its exit code.
struct Program {
  std::string_view name;
  std::string_view help;
  Result<int> (*body)(const Arguments&);
};

struct CommandSuite {
  std::span<const Program* const> programs;
  std::string (*version)();
  /// Prints an error in the scheduler's own style, and returns the exit code for it.
  int (*report_error)(const Error&);
};

/// The whole of a dialect's main(). It answers --help and --version for every command.
int run_command_suite(const CommandSuite& dialect, int argc, char** argv);

/// Sends the same change to each job, and calls `report_error` for each that fails. Returns the
/// last exit code that was not zero, or else zero.
Result<int> control_each(Client& client, const Control& change, const std::vector<JobId>& ids,
                         const std::function<int(const JobId&, const Error&)>& report_error);

}  // namespace drover::frontend
