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

std::string to_base64(std::string_view bytes) {
  std::string text(::sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  return ::sodium_bin2base64(text.data(), text.size(),
                             reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                             sodium_base64_VARIANT_ORIGINAL);
}

Result<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  size_t size = 0;
  if (::sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                          text.size(), nullptr, &size, nullptr,
                          sodium_base64_VARIANT_ORIGINAL) != 0) {
    return fail(Fault::malformed, "that is not base64");
  }
  bytes.resize(size);
  return bytes;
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
