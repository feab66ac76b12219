#pragma once

#include <span>
#include <string_view>

#include "client/connection/client.hpp"
#include "dialects/common/options.hpp"

// Each dialect is one executable, which does the work of the command that it was called as.

namespace drover::cli {

struct Program {
  std::string_view name;
  std::string_view help;
  Result<int> (*body)(const Arguments&);
};

struct CommandSuite {
  std::span<const Program* const> programs;
  std::string (*version)();
  /// Tells the user, and returns the exit code.
  int (*report_error)(const Error&);
};

int run_command_suite(const CommandSuite& dialect, int argc, char** argv);

/// Sends one change for each id, and complains of each that fails. Returns the last exit code.
Result<int> control_each(Client& client, const Control& change, const std::vector<JobId>& ids,
                         const std::function<int(const JobId&, const Error&)>& report_error);

}  // namespace drover::cli
