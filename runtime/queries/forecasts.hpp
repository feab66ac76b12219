#pragma once

#include <memory>

#include "core/model/policy/policy_views.hpp"
#include "planner/explain/forecast.hpp"
#include "storage/reader.hpp"

namespace drover {

// These queries are answered by a private planner, built from a snapshot, so that they never delay
// the real one.

std::unique_ptr<Forecast> forecast_from(const Reader& reader, const Policy& policy, Time now);

FairshareTree describe_shares(const Reader& reader, const Policy& policy, Time now);
BackfillWindows describe_backfill_windows(const Reader& reader, const Policy& policy,
                                          const Credentials& who, Time now);

/// When and where the job would start if it were submitted, at the time that its definition gives.
Result<ExpectedStart> forecast_job(const Reader& reader, const Policy& policy, JobDefinition job);

/// What runs, and what would start within `horizon` if every job used all its time.
Plan describe_plan(const Reader& reader, const Policy& policy, Duration horizon, Time now);

}  // namespace drover
