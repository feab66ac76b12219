#pragma once

#include <string>

#include "dialects/common/commands/program.hpp"

// What Torque's commands share.

namespace drover::frontend::pbs {

extern const Program kQsub, kQstat, kQselect, kQalter, kQmove, kQorder, kQdel, kQhold, kQrls, kQsig,
    kQrerun, kQrun, kQenable, kQdisable, kQstart, kQstop, kQmgr, kPbsnodes, kQnodes, kTracejob,
    kPbsdsh;

/// PBS Pro's exit code for a request about a job that has ended.
inline constexpr int kHasFinished = 35;

/// The exit code that Torque has for an error. That is its server's error number modulo 256, or 1,
/// 2 or 4 for an error that the command finds by itself.
int exit_code_of(const Error& error);
/// The error's message, after Torque's own phrase for it if there is one that programs look for.
std::string torque_message(const Error& error);
/// Prints the error, and returns its exit code.
int report_error(const Error& error);

/// Whether this host's or this user's settings ask for PBS Pro's output in place of Torque's.
bool emulates_pro();

/// Connects to the server, and waits for it as long as -b or PBS_CLIENTRETRY says.
Result<Client> connect_with(const std::vector<Option>& options);

/// Calls `act` for each operand. It reports a failure and goes on, and returns the exit code of the
/// last one.
int for_each_operand(const std::vector<std::string>& operands,
                     const std::function<Result<>(const std::string&)>& act);

}  // namespace drover::frontend::pbs
