#pragma once

#include "core/agent_protocol.hpp"

namespace drover {

/// Fills in a member's own number, which only the server knows.
void settle_number(LaunchOrder& order, JobNumber number);

}  // namespace drover
