#pragma once

#include <sys/types.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace drover::bench {

inline constexpr double kMebibyte = 1 << 20;

class Stopwatch {
 public:
  /// Another process can time from the same moment with Stopwatch(origin()).
  using Origin = std::chrono::steady_clock::time_point;

  Stopwatch() = default;
  explicit Stopwatch(Origin start) : start_(start) {}
  [[nodiscard]] Origin origin() const { return start_; }
  [[nodiscard]] Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  Origin start_ = std::chrono::steady_clock::now();
};

/// Uses the nearest-rank method, so the result is always one of the samples.
template <class Sample>
Sample percentile(std::vector<Sample> samples, double percent) {
  const auto rank =
      static_cast<size_t>(std::ceil(percent / 100 * static_cast<double>(samples.size())));
  const size_t index = std::max<size_t>(rank, 1) - 1;
  std::ranges::nth_element(samples, samples.begin() + static_cast<ptrdiff_t>(index));
  return samples.at(index);
}

/// Formats a value with three significant digits, or as a whole number if it has more than that.
std::string format_figure(double value);

struct Memory {
  Bytes resident;
  Bytes peak;
};
Result<Memory> memory_of(pid_t process);

}  // namespace drover::bench
