#pragma once

#include "config/server/config.hpp"
#include "core/model/status/job_reader.hpp"
#include "core/protocol/messages.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Checks all that no queue has to, drops unused attachments, and works out the route.
Result<Submission> prepare_submission(Caller caller, Submit submit, const ServerConfig& config,
                                      const Reader& reader, Time now);

}  // namespace drover
