#pragma once

#include <string_view>

#include "core/protocol/wire.hpp"

namespace drover {

// Decoding for loops over very many records. Both are as safe as decode().

/// Overwrites all of `value`, and reuses the memory that it has.
template <class T>
Result<> decode_into(std::string_view bytes, T& value);

/// Reads the fields that T has, and does not look at those that follow.
template <class T>
Result<T> decode_start(std::string_view bytes);

}  // namespace drover
