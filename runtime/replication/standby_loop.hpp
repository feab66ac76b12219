#pragma once

#include <functional>

#include "runtime/replication/replica.hpp"

namespace drover::replication {

/// Runs this server as a standby, and calls `lead` each time that it is elected. That must return
/// when the replica's run ends. The loop ends when `stop` is readable, or on an error that trying
/// again would not mend.
Result<> run_as_standby(const ClusterFolder& folder, const HostSettings& host, int stop,
                        const std::function<Result<>(Replica&)>& lead);

}  // namespace drover::replication
