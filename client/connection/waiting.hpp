#pragma once

#include <functional>
#include <vector>

#include "client/connection/client.hpp"

namespace drover::frontend {

/// Blocks until these jobs have ended. The server reports that moment, so there is no polling,
/// except to draw a progress bar on a terminal.
/// It fails with Fault::busy at the deadline.
Result<> await_jobs(Client& client, const std::vector<JobId>& ids,
                    os::SteadyTime deadline = os::SteadyTime::max());

/// Does some work during a wait, and returns when it should be called again.
using WhileWaiting = std::function<Result<os::SteadyTime>()>;

Result<> await_jobs(Client& client, const std::vector<JobId>& ids,
                    const WhileWaiting& while_waiting);

}  // namespace drover::frontend
