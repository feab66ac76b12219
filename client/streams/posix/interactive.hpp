#pragma once

#include <functional>

#include "client/connection/client.hpp"
#include "core/protocol/client_protocol.hpp"

namespace drover::frontend {

/// Whether this process has a terminal to give to a job. If it has none, the job gets pipes.
bool has_terminal();

/// Connects this process's streams to an interactive job once it starts, and returns its exit code
/// when it has ended. If this process dies first, the server cancels the job.
Result<int> attach(Client& client, const JobId& job, const std::function<void()>& on_ready);

}  // namespace drover::frontend
