#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

// Encodes and decodes every message and stored record as msgpack. The manual's page on the protocol
// gives the rules.
//
// Only the declarations are here, so that using them costs little compile time. Each type needs one
// DROVER_WIRE_TYPE line in some source file, such as those in core/protocol/encodings/.
namespace drover {

template <class T>
std::string encode(const T& value);

/// This is safe on any input. Its time and memory are bounded by a multiple of the input's length.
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

/// Returns which alternative an encoded variant holds, by reading only its first bytes. The result
/// agrees with decode(), in whatever format the index is written.
std::optional<size_t> peek_alternative(std::string_view bytes);

}  // namespace drover
