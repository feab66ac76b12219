#pragma once

#include <pmix_server.h>

#include "agent/pmi/messages.hpp"
#include "os/files.hpp"

namespace drover::pmi {

/// Starts libpmix's server, and tells it about the step and about this node's tasks. Both the
/// server and the tasks keep their files in `folder`.
Result<> start_library(pmix_server_module_t& callbacks, const PmiLayout& layout,
                       const os::Path& folder);

pmix_proc_t process_of(const PmiLayout& layout, uint32_t task);

}  // namespace drover::pmi
