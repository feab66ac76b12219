#pragma once

#include "config/server/config.hpp"
#include "core/protocol/messages.hpp"
#include "storage/reader.hpp"

// The checks on alterations and swaps of jobs that need no actor's state.

namespace drover {

Result<JobAlteration> prepare_alteration(const Caller& caller, Alteration change,
                                         const ServerConfig& config, const Reader& reader,
                                         Time now);

/// Returns the job that moves first and its message. That job then tells the other.
Result<std::pair<JobNumber, Reorder>> prepare_swap(const Caller& caller, const Swap& swap,
                                                   const Reader& reader);

}  // namespace drover
