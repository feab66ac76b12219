#pragma once

#include <vector>

#include "config/server/config.hpp"
#include "runtime/queries/query_handler.hpp"
#include "runtime/requests/next_step.hpp"
#include "runtime/requests/users.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Checks a request that changes something, and adds to `steps` the messages that carry it out. A
/// request that has taken effect before gets its stored receipt in place of that. `size` is the
/// size of the encoded request.
Result<> prepare_change(Request request, Bytes size, Caller caller, const Store& store,
                        const LiveConfig& config, const ServerStatus& server, Time now,
                        std::vector<NextStep>& steps);

/// Adds the change's messages for jobs to `steps`, and returns the step that follows them.
NextStep steps_of(UserChange change, const Caller& caller, std::vector<NextStep>& steps);

}  // namespace drover
