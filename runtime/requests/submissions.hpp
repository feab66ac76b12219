#pragma once

#include "config/server/config.hpp"
#include "core/model/status/job_reader.hpp"
#include "core/protocol/messages.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Checks everything about a submission that needs no queue's state, drops unused attachments, and
/// lists the queues that it must visit.
Result<Submission> prepare_submission(Caller caller, Submit submit, const ServerConfig& config,
                                      const Reader& reader, Time now);

/// Refuses a deadline that has passed, or that the policy would ignore.
Result<> check_deadline(std::optional<Time> deadline, const Policy& policy, Time now);

}  // namespace drover
