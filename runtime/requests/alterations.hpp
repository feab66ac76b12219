#pragma once

#include "config/server/config.hpp"
#include "core/protocol/messages.hpp"
#include "storage/reader.hpp"

// The checks on changes to waiting jobs that need no actor's state.

namespace drover {

Result<JobAlteration> prepare_alteration(const Caller& caller, Alteration change,
                                         const ServerConfig& config, const Reader& reader,
                                         Time now);

/// The first job to be told, and what.
Result<std::pair<JobNumber, Reorder>> prepare_swap(const Caller& caller, const Swap& swap,
                                                   const Reader& reader);

}  // namespace drover
