#pragma once

#include "agent/supervisor/posix/agent_socket.hpp"

namespace drover {

/// Runs one attempt on this node: the prologue, staging in, the job, staging out and delivery, the
/// epilogue, and cleaning up.
AttemptResult supervise(const os::Path& slot, AgentSocket& connection);

}  // namespace drover
