#include "core/base/framing.hpp"

namespace drover {
namespace {

constexpr size_t kHeaderBytes = 4;

}  // namespace

std::string framed(std::string_view message) {
  std::string frame;
  frame.reserve(kHeaderBytes + message.size());
  for (size_t byte = kHeaderBytes; byte-- > 0;) {
    frame += static_cast<char>(message.size() >> (8 * byte));
  }
  return std::move(frame.append(message));
}

void FrameReader::feed(std::string_view bytes) { buffer_.append(bytes); }

Result<std::optional<std::string_view>> FrameReader::next() {
  const std::string_view unread = std::string_view(buffer_).substr(consumed_);
  if (unread.size() >= kHeaderBytes) {
    Bytes length;
    for (const unsigned char byte : unread.substr(0, kHeaderBytes)) {
      length.count = (length.count << 8U) | byte;
    }
    if (length > largest_) {
      return fail(Fault::malformed, "malformed message: it claims to take {}, and the limit is {}",
                  format_size(length), format_size(largest_));
    }
    if (unread.size() - kHeaderBytes >= length.count) {
      consumed_ += kHeaderBytes + length.count;
      return unread.substr(kHeaderBytes, length.count);
    }
  }
  if (std::exchange(consumed_, 0) > 0) {
    // A new string also frees the memory that a large message took.
    std::string(unread).swap(buffer_);
  }
  return std::nullopt;
}

}  // namespace drover
