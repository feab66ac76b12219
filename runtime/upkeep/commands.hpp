#pragma once

#include <optional>

#include "os/files.hpp"

/// The subcommands of `drover` that work on the store's files.
namespace drover::upkeep {

Result<> backup(const os::Path& to);
Result<> restore(const os::Path& from, uint64_t job_gap);
/// Checks a backup's store, or else the server's own. Returns whether it is undamaged.
Result<bool> check(const std::optional<os::Path>& backup);
Result<> repair();

}  // namespace drover::upkeep
