#pragma once

#include <cstdint>
#include <filesystem>

#include "core/base/error.hpp"

namespace drover {

/// Whether RocksDB's logs in `folder` hold the intact start of a commit whose first sequence number
/// is above `sequence`. RocksDB itself cannot tell, because it skips the whole of a damaged block.
Result<bool> has_commit_after(const std::filesystem::path& folder, uint64_t sequence);

}  // namespace drover
