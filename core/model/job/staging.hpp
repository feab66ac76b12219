#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace drover {

// What a supervisor and its courier agree on. An attempt's kept folder holds output that is on its
// way to the submit host, or could not get there.

inline constexpr std::string_view kKeptOutput = "stdout";
inline constexpr std::string_view kKeptError = "stderr";
inline constexpr std::string_view kKeptScratch = "scratch";

/// The exit codes of `drover-courier stage-out`, from best to worst.
enum class Delivered : uint8_t {
  all = 0,
  not_output = 10,
  not_missing_files = 11,  ///< The job did not leave them.
  not_files = 12
};

/// How an attempt ended, which decides whether its output belongs in a file that others share.
enum class AttemptEnd : uint8_t { finished, failed, interrupted, kCount };

/// The courier's verb for each of those.
inline constexpr auto kStageOutVerbs =
    std::to_array<std::string_view>({"stage-out", "stage-out-failed", "stage-out-interrupted"});

/// Whether the last part of a path to stage out is a pattern. It is then copied into a folder.
inline bool has_wildcard(std::string_view path) {
  return path.substr(path.rfind('/') + 1).find_first_of("*?") != std::string_view::npos;
}

}  // namespace drover
