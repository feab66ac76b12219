#pragma once

#include <cstdint>
#include <iterator>
#include <random>

namespace drover::test {

/// A seeded source of random numbers, so that a failure can be replayed.
class Random {
 public:
  explicit Random(uint64_t seed) : bits_(seed) {}

  /// From `least` to `most`, both included.
  uint32_t between(uint32_t least, uint32_t most) {
    return least + static_cast<uint32_t>(bits_() % (most - least + 1));
  }
  bool one_in(uint32_t chances) { return between(1, chances) == 1; }

  template <class Range>
  auto pick(Range& range) {
    return std::next(range.begin(), between(0, static_cast<uint32_t>(range.size()) - 1));
  }

 private:
  std::mt19937_64 bits_;
};

}  // namespace drover::test
