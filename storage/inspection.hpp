#pragma once

#include <filesystem>

#include "storage/reader.hpp"
#include "storage/records.hpp"

namespace drover {

struct StoreSummary {
  StoreMeta meta;
  uint64_t live_jobs = 0;  ///< An array counts once.
  uint64_t ended_jobs = 0;
};

/// Reads every record of a store, and checks that they agree with each other. It fails with the
/// first damage that it finds.
Result<StoreSummary> inspect(const std::filesystem::path& folder);

/// Whether a sweep has a row for each of its members. Any other job has.
bool has_all_rows(const Reader& reader, const JobDefinition& job);

}  // namespace drover
