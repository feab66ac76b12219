#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

// The msgpack form of every message and record. docs/contributing/protocol.md gives the rules.
// The wire_*.cpp files instantiate these templates, which keeps msgpack out of every other file.
namespace drover {

template <class T>
std::string encode(const T& value);

/// Safe on any bytes: time and memory are bounded by a multiple of their length.
template <class T>
Result<T> decode(std::string_view bytes);

/// A T that travels as its msgpack bytes, so that those who pass it on need not decode it.
template <class T>
struct Packed {
  std::string bytes;
  DROVER_FIELDS(bytes)

  [[nodiscard]] Result<T> unpack() const { return decode<T>(bytes); }
};

template <class T>
Packed<T> pack(const T& value) {
  return {encode(value)};
}

/// Which alternative an encoded variant holds, read from its first bytes alone. It is the one that
/// decode() would give, however the number is written.
std::optional<size_t> peek_alternative(std::string_view bytes);

}  // namespace drover
