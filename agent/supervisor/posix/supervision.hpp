#pragma once

#include "agent/supervisor/posix/agent_socket.hpp"

namespace drover {

/// Sees one attempt through on this node: the prologue, staging in, the job, staging out and
/// delivery, the epilogue, and tidying up.
AttemptResult supervise(const os::Path& slot, AgentSocket& connection);

}  // namespace drover
