#pragma once

#include "agent/supervisor/agent_connection.hpp"
#include "os/files.hpp"

namespace drover {

/// Carries the line's attempt through, under the account that has the slot's name.
AttemptResult supervise(const os::Path& slot, AgentConnection& connection);

}  // namespace drover
