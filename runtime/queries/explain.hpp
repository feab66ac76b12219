#pragma once

#include "runtime/queries/forecasts.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Says why a job is in its state and, if it waits, when it should start. `reader` must be a
/// snapshot, so that all its reads agree.
Result<Explanation> explain(const Reader& reader, const JobId& id, const Caller& viewer,
                            const Forecaster& forecaster, Time now);

}  // namespace drover
