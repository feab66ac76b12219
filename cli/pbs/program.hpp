#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "cli/pbs/options.hpp"
#include "transport/client.hpp"

// What qsub, qstat and qdel share.
namespace drover::cli::pbs {

/// Torque's exit code for an error: its server's error number modulo 256, or 1, 2 or 4 for those
/// that the command finds by itself.
int exit_code_of(const Error& error);
/// Starts with Torque's own phrase, where it has one that programs look for.
std::string torque_message(const Error& error);

/// "12.head", "12[].head" or "12[3].head".
std::string full_id(const JobId& id, bool is_array, const std::string& server);

/// Honours -b and PBS_CLIENTRETRY.
Result<Client> connect_with(const std::vector<Option>& options);

struct Program {
  std::string_view letters;
  std::string_view help;
  std::function<Result<int>(const Words&)> body;
};

int run_main(const Program& program, int argc, char** argv);

}  // namespace drover::cli::pbs
