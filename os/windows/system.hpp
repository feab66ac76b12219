#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/types.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <string>
#include <string_view>

struct pollfd;

// The flags that os::open() accepts besides those of the C library. The last two are not needed on
// Windows.
inline constexpr int O_NOFOLLOW = 1 << 24;
inline constexpr int O_NONBLOCK = 0;
inline constexpr int O_NOCTTY = 0;

inline constexpr int EDQUOT = ENOSPC;

namespace drover::os {

inline constexpr bool kIsWindows = true;

inline bool is_full_path(std::string_view text) {
  return text.starts_with('/') || text.starts_with('\\') || (text.size() > 1 && text[1] == ':');
}

/// A path whose text is UTF-8 with forward slashes, as on POSIX. Windows accepts forward slashes
/// too, and a job's templates use them.
// NOLINTBEGIN(*-shadowing-base-method): it is only ever used by value.
class Path : public std::filesystem::path {
 public:
  using path::path;
  Path() = default;
  Path(path plain) : path(std::move(plain)) {}

  [[nodiscard]] std::string native() const {
    std::string text = string();
    std::ranges::replace(text, '\\', '/');
    return text;
  }
  operator std::string() const { return native(); }

  [[nodiscard]] Path parent_path() const { return path::parent_path(); }
  [[nodiscard]] Path filename() const { return path::filename(); }
  [[nodiscard]] Path lexically_normal() const { return path::lexically_normal(); }

  /// Joins the paths as text, because the standard library does not know that //server/share is an
  /// absolute path.
  template <class More>
  Path operator/(const More& more) const {
    const std::string above = native();
    const std::string below = Path(more).native();
    return is_full_path(below) || above.empty() ? below
                                                : above + (above.ends_with('/') ? "" : "/") + below;
  }
};
// NOLINTEND(*-shadowing-base-method)

}  // namespace drover::os
