#pragma once

#include <cstdint>
#include <string_view>

#include "os/files.hpp"

namespace drover::os {

/// Adds `text` to a log and syncs it, and returns the offset at which the text now starts. A log or
/// a folder that is missing is made, and the owner's group may read it.
///
/// If the log already has the text, or the start of it, at `expected`, only the rest is written. So
/// a call may be repeated, also from another host. Otherwise the text goes at the end. What the log
/// holds is never changed.
Result<uint64_t> append_once(const Path& path, uint64_t expected, std::string_view text);

}  // namespace drover::os
