#pragma once

#include <string>

#include "dialects/common/commands/program.hpp"

// What Torque's commands share.

namespace drover::cli::pbs {

extern const Program kQsub, kQstat, kQselect, kQalter, kQmove, kQorder, kQdel, kQhold, kQrls, kQsig,
    kQrerun, kQrun, kQenable, kQdisable, kQstart, kQstop, kQmgr, kPbsnodes, kQnodes, kTracejob,
    kPbsdsh;

/// Torque's exit code for an error: its server's error number modulo 256, or 1, 2 or 4 for those
/// that the command finds by itself.
int exit_code_of(const Error& error);
/// Starts with Torque's own phrase, where it has one that programs look for.
std::string torque_message(const Error& error);
/// Reports the error, and returns its exit code.
int report_error(const Error& error);

/// Whether this host's or this user's settings ask for PBS Pro's output in place of Torque's.
bool emulates_pro();

/// Honours -b and PBS_CLIENTRETRY.
Result<Client> connect_with(const std::vector<Option>& options);

/// Does something for each operand, going on after a failure. Returns the last failure's exit code.
int for_each_operand(const std::vector<std::string>& operands,
                     const std::function<Result<>(const std::string&)>& act);

}  // namespace drover::cli::pbs
