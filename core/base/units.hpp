#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

namespace drover {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;
/// A span of time with a fraction, for averages and ratios.
using Seconds = std::chrono::duration<double>;

/// The end time of something that has no time limit.
inline constexpr Time kNever = Time::max();

struct Bytes {
  uint64_t count = 0;
  DROVER_FIELDS(count)
  auto operator<=>(const Bytes&) const = default;
};

constexpr Bytes kibibytes(uint64_t count) { return {count << 10U}; }
constexpr Bytes mebibytes(uint64_t count) { return {count << 20U}; }

constexpr int64_t whole_seconds(Duration duration) {
  return std::chrono::floor<std::chrono::seconds>(duration).count();
}

/// Reads "90m", "1h30m", "1.5h", "[[[DD:]HH:]MM:]SS", "D-HH:MM:SS", or a number of seconds.
Result<Duration> parse_duration(std::string_view text);

/// Reads "1.5G", "512mb", "4GiB", "100kw" (8-byte words), or a number of bytes. Units are powers
/// of 1024.
Result<Bytes> parse_size(std::string_view text);

/// Shows only the two largest units, as in "1h30m".
std::string format_duration(Duration duration);
/// Returns text such as "01:30:00".
std::string format_clock(Duration duration);
std::string format_size(Bytes size);

}  // namespace drover
