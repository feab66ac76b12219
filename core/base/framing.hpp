#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/units.hpp"

// Messages on a byte stream: four bytes of length, most significant first, then that many bytes.
namespace drover {

std::string framed(std::string_view message);

class FrameReader {
 public:
  explicit FrameReader(Bytes largest) : largest_(largest) {}

  void feed(std::string_view bytes);

  /// The next whole message, if it has come; valid until the next call. Fails on the length alone,
  /// if that is too large.
  Result<std::optional<std::string_view>> next();

  [[nodiscard]] Bytes buffered() const { return {buffer_.size() - consumed_}; }

 private:
  Bytes largest_;
  std::string buffer_;
  size_t consumed_ = 0;
};

}  // namespace drover
