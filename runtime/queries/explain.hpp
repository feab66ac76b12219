#pragma once

#include "storage/reader.hpp"

namespace drover {

/// Why a job is in its state and, if it waits, when it should start. Give it a snapshot.
Result<Explanation> explain(const Reader& reader, const Policy& policy, const JobId& id,
                            const Caller& viewer, Time now);

}  // namespace drover
