#pragma once

#include "agent/slot/agent_line.hpp"
#include "os/files.hpp"

namespace drover {

/// Carries the line's attempt through, under the account that has the slot's name.
AttemptResult supervise(const os::Path& slot, AgentLine& line);

}  // namespace drover
