#pragma once

#include <functional>
#include <vector>

#include "client/connection/client.hpp"

namespace drover::cli {

/// Blocks until these jobs have ended. The server says when; only a terminal's progress bar asks
/// in between.
Result<> await_jobs(Client& client, const std::vector<JobId>& ids);

/// Does something while waiting, and says when to be called again.
using WhileWaiting = std::function<Result<os::SteadyTime>()>;

Result<> await_jobs(Client& client, const std::vector<JobId>& ids,
                    const WhileWaiting& while_waiting);

}  // namespace drover::cli
