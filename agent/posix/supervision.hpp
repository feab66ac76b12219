#pragma once

#include "agent/posix/agent_line.hpp"

namespace drover {

/// Sees one attempt through on this node: the prologue, staging in, the job, staging out and
/// delivery, the epilogue, and tidying up.
AttemptResult supervise(Assignment& assignment, const os::Path& slot, AgentLine& line);

}  // namespace drover
