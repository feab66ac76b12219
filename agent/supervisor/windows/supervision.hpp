#pragma once

#include "agent/supervisor/agent_connection.hpp"
#include "os/files.hpp"

namespace drover {

/// Runs the connection's attempt, under the account that has the slot's name.
AttemptResult supervise(const os::Path& slot, AgentConnection& connection);

}  // namespace drover
