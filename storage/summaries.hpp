#pragma once

#include <functional>

#include "core/protocol/requests/campaign_requests.hpp"
#include "storage/reader.hpp"

namespace drover {

/// Sums up the selected jobs and members. One for which `may_see` fails is left out, unless it is
/// named, which makes it unknown. The Reader should be on a snapshot.
Result<JobSummary> summarise(const Reader& reader, const JobSelection& selection,
                             const std::function<bool(const JobDefinition&)>& may_see, Time now);

}  // namespace drover
