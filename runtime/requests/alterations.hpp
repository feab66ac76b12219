#pragma once

#include "config/server/config.hpp"
#include "core/protocol/messages/messages.hpp"
#include "storage/reader.hpp"

// The checks on alterations and swaps of jobs that need no actor's state.

namespace drover {

Result<JobAlteration> prepare_alteration(const Caller& caller, Alteration change,
                                         const ServerConfig& config, const Reader& reader,
                                         Time now);

/// Returns the job that moves first and its message. That job then tells the other.
Result<std::pair<JobNumber, Reorder>> prepare_swap(const Caller& caller, const Swap& swap,
                                                   const Reader& reader);

/// The job's owner, as the policy's access lists are to see them. If an operator makes the change,
/// the owner's groups are not known, so only the job's own group counts.
Caller owner_as_caller(const JobDefinition& job, Caller caller);

}  // namespace drover
