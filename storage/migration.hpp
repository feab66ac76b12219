#pragma once

#include <filesystem>
#include <functional>

#include "storage/store.hpp"

namespace drover {

inline constexpr uint64_t kMigrationBatch = 10'000;

/// Is told how many status records have been migrated, out of those that were left when this run
/// began.
using MigrationProgress = std::function<void(uint64_t done, uint64_t total)>;

/// Brings the store in `folder` from an earlier format to the present one, if it needs that.
///
/// It works in small batches, each of which records how far the migration has come. So its memory
/// is bounded, and after a crash or a failed write the next call goes on from there.
Result<> migrate(Store& store, const std::filesystem::path& folder,
                 const MigrationProgress& progress);

}  // namespace drover
