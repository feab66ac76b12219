#pragma once

#include <filesystem>

#include "storage/records.hpp"

namespace drover {

struct StoreSummary {
  StoreMeta meta;
  uint64_t live_jobs = 0;  ///< An array counts once.
  uint64_t ended_jobs = 0;
};

/// Reads every record of a store, and holds them against each other. Fails with the first damage.
Result<StoreSummary> inspect(const std::filesystem::path& folder);

}  // namespace drover
