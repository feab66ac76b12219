#pragma once

#include "core/archive.hpp"
#include "core/messages.hpp"
#include "runtime/config.hpp"

namespace drover {

/// Checks all that no queue has to, drops unused attachments, and works out the route.
Result<Submission> prepare_submission(Caller caller, Submit submit, const ServerConfig& config,
                                      const Archive& archive);

Result<> validate(const Control& control);

}  // namespace drover
