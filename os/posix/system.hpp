#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/types.h>

#include <filesystem>
#include <string_view>

namespace drover::os {

inline constexpr bool kIsWindows = false;

using Path = std::filesystem::path;

inline bool is_full_path(std::string_view text) { return text.starts_with('/'); }

}  // namespace drover::os
