#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/units.hpp"

// Frames separate the messages on a byte stream. Each frame is a four-byte length, with the most
// significant byte first, followed by that many bytes.
namespace drover {

std::string framed(std::string_view message);

/// Collects the bytes of a stream, and hands them out again as whole messages.
class FrameReader {
 public:
  explicit FrameReader(Bytes largest) : largest_(largest) {}

  void feed(std::string_view bytes);

  /// Returns the next message if all of it has arrived. The view is valid until the next call. A
  /// frame that is too large is refused as soon as its length has arrived.
  Result<std::optional<std::string_view>> next();

  [[nodiscard]] Bytes buffered() const { return {buffer_.size() - consumed_}; }

 private:
  Bytes largest_;
  std::string buffer_;
  size_t consumed_ = 0;
};

}  // namespace drover
