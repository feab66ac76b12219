#include "core/protocol/codec/wire_writer.hpp"

#include <msgpack/pack.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace drover::wire {

using Packer = msgpack::packer<Writer>;

[[gnu::always_inline]] inline void Writer::write(const char* bytes, size_t size) {
  if (std::cmp_less(end_ - next_, size)) [[unlikely]] {
    grow(size);
  }
  std::memcpy(std::exchange(next_, next_ + size), bytes, size);
}

[[gnu::noinline]] void Writer::grow(size_t wanted) {
  constexpr size_t kUsualMessage = 255;
  // Resizing fills the new part with zeros, so the steps stay small. The string's capacity still
  // doubles.
  constexpr size_t kLargestStep = 65'536;
  const size_t size = used();
  bytes_.resize(size + wanted + std::min(size, kLargestStep) + kUsualMessage);
  next_ = bytes_.data() + size;
  end_ = bytes_.data() + bytes_.size();
}

std::string Writer::take() {
  bytes_.resize(used());
  return std::move(bytes_);
}

// Flattening lets the compiler see how many bytes each call of write() copies.

[[gnu::flatten]] void Writer::put_nil() { Packer(*this).pack_nil(); }

[[gnu::flatten]] void Writer::put_bool(bool value) {
  value ? Packer(*this).pack_true() : Packer(*this).pack_false();
}

[[gnu::flatten]] void Writer::put_unsigned(uint64_t value) { Packer(*this).pack_uint64(value); }

[[gnu::flatten]] void Writer::put_signed(int64_t value) { Packer(*this).pack_int64(value); }

[[gnu::flatten]] void Writer::put_bytes(std::string_view bytes) {
  const auto size = static_cast<uint32_t>(bytes.size());
  Packer(*this).pack_bin(size);
  if (size > 0) {
    Packer(*this).pack_bin_body(bytes.data(), static_cast<uint32_t>(bytes.size()));
  }
}

[[gnu::flatten]] void Writer::start_array(size_t length) {
  Packer(*this).pack_array(static_cast<uint32_t>(length));
}

void Writer::put_double(double value) {
  // pack_double() writes a whole number as an integer, which would change the released format and
  // lose the sign of zero. A float64 differs from a uint64 of the same bits only in its first byte.
  constexpr char kFloat64 = '\xCB';
  const size_t start = used();
  Packer(*this).pack_fix_uint64(std::bit_cast<uint64_t>(value));
  bytes_[start] = kFloat64;
}

}  // namespace drover::wire
