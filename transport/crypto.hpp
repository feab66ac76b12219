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

/// 256 random bits, as letters and digits.
std::string make_secret();

Digest digest_of(std::string_view content);

}  // namespace drover
