#pragma once

#include <string>
#include <string_view>

#include "core/protocol/codec/wire.hpp"

// Decoding for loops over very many records. All of it is as safe as decode().
namespace drover {

/// Overwrites all of `value`, and reuses the memory that it already has.
template <class T>
Result<> decode_into(std::string_view bytes, T& value);

/// Reads the fields that T has, and ignores whatever follows them.
template <class T>
Result<T> decode_start(std::string_view bytes);

/// Decodes one record after another, but skips the work for a record that has the same bytes as the
/// one before it. That pays for statuses, since most jobs in a deep queue have the same status.
template <class T>
class RepeatDecoder {
 public:
  Result<> decode(std::string_view bytes) {
    if (bytes.empty() || bytes != decoded_bytes_) {
      decoded_bytes_.clear();
      DROVER_CHECK(decode_into(bytes, value_));
      decoded_bytes_ = bytes;
    }
    return {};
  }

  /// The record from the latest call of decode(), which must have succeeded.
  [[nodiscard]] const T& value() const { return value_; }

 private:
  T value_;
  std::string decoded_bytes_;
};

}  // namespace drover
