#pragma once

#include <cstdint>
#include <string_view>

namespace drover {

// What a supervisor and its courier agree on. An attempt's kept folder holds output that is on its
// way to the submit host, or could not get there.

inline constexpr std::string_view kKeptOutput = "stdout";
inline constexpr std::string_view kKeptError = "stderr";

/// The exit codes of `drover-courier stage-out`, from best to worst.
enum class Delivered : uint8_t { all = 0, not_output = 10, not_files = 11, not_even_kept = 12 };

}  // namespace drover
