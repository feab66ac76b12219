#pragma once

#include "config/server/config.hpp"
#include "runtime/requests/next_step.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Reads drover.toml again, and applies the present overrides to it.
Result<Reconfiguration> prepare_reload(const Caller& caller, const LiveConfig& live,
                                       const Reader& reader, Time now);

/// Changes the overrides, and applies them to the text of drover.toml as it was last read.
Result<Reconfiguration> prepare_overrides(const Caller& caller, const Configure& request,
                                          const LiveConfig& live, const Reader& reader, Time now);

}  // namespace drover
