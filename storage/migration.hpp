#pragma once

#include <filesystem>
#include <functional>

#include "storage/store.hpp"

namespace drover {

inline constexpr uint64_t kMigrationBatch = 10'000;

/// How many of the records of jobs and members that were left at the start have been dealt with.
using MigrationProgress = std::function<void(uint64_t done, uint64_t total)>;

/// Brings the store in `folder` from an earlier format to the present one, if it needs that.
///
/// It works in small batches, each of which notes how far it has come. So its memory is bounded,
/// and after a crash or a failed write the next call goes on from there.
Result<> migrate(Store& store, const std::filesystem::path& folder,
                 const MigrationProgress& progress);

}  // namespace drover
