#pragma once

#include <vector>

#include "agent/slot/posix/process_table.hpp"

namespace drover {

/// Whether a process has a handler of its own for a signal.
///
/// The kernel's list of caught signals does not always tell. A bash with a trap on EXIT catches
/// every fatal signal, only to run that trap and die. So for such a shell this reads its own table
/// of traps, which bash exports for its loadable builtins.
bool handles(const ProcessFacts& process, int signal);

/// Sends the signal to the processes that have a handler for it. Returns whether any has.
bool send_to_handlers(const std::vector<ProcessFacts>& processes, int signal);

}  // namespace drover
