#pragma once

#include "config/server/config.hpp"
#include "core/protocol/messages/messages.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Finds what a retry applies to, with the jobs that were skipped because of that, and checks the
/// changes against their queues. The Reader must be on a snapshot.
Result<RetryOrder> prepare_retry(const Caller& caller, const Retry& request,
                                 const ServerConfig& config, const Reader& reader, Time now);

}  // namespace drover
