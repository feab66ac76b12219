#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/ids.hpp"

namespace drover {

uint64_t random_bits();

template <class Id>
Id random_id() {
  return {random_bits(), random_bits()};
}

/// Returns 256 random bits as hexadecimal digits.
std::string make_secret();

std::string to_base64(std::string_view bytes);
Result<std::string> from_base64(std::string_view text);

/// A 128-bit BLAKE2b hash, which is the same on every host.
Digest digest_of(std::string_view content);

}  // namespace drover
