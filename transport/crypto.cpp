#include "transport/crypto.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/base/assert.hpp"

namespace drover {
namespace {

void start_sodium() {
  static const int kStarted = ::sodium_init();
  DROVER_ASSERT(kStarted >= 0);  // Without a source of randomness, no key would be safe.
}

}  // namespace

uint64_t random_bits() {
  start_sodium();
  uint64_t bits = 0;
  ::randombytes_buf(&bits, sizeof bits);
  return bits;
}

std::string make_secret() {
  std::array<uint64_t, 4> bits{};
  std::ranges::generate(bits, random_bits);
  return fmt::format("{:016x}", fmt::join(bits, ""));
}

Digest digest_of(std::string_view content) {
  static_assert(std::endian::native == std::endian::little, "digests must agree between hosts");
  start_sodium();
  std::array<unsigned char, sizeof(Digest)> hash{};
  ::crypto_generichash(hash.data(), hash.size(),
                       reinterpret_cast<const unsigned char*>(content.data()), content.size(),
                       nullptr, 0);
  return std::bit_cast<Digest>(hash);
}

}  // namespace drover
