#pragma once

#include <poll.h>

#include <optional>
#include <utility>

#include "core/base/framing.hpp"
#include "core/protocol/codec/wire.hpp"
#include "os/host.hpp"
#include "os/local_socket.hpp"

namespace drover::os {

/// A local socket that carries whole messages, and does not trust the other end.
class MessageSocket {
 public:
  static constexpr Bytes kLargestMessage = mebibytes(256);

  explicit MessageSocket(Fd socket, Bytes largest = kLargestMessage)
      : socket_(std::move(socket)), frames_(largest) {}

  /// The message leaves with the next flush().
  template <class Message>
  void send(const Message& message) {
    socket_.write(framed(encode(message)));
  }
  void flush() { socket_.flush(); }
  /// Waits until everything has left, or the other end has gone.
  void flush_all() {
    for (flush(); unsent().count > 0; flush()) {
      pollfd item{descriptor(), POLLOUT, 0};
      ::poll(&item, 1, -1);
    }
  }
  [[nodiscard]] Bytes unsent() const { return socket_.unsent(); }

  /// Takes in what has arrived, without waiting.
  void read() {
    const auto bytes = socket_.read();
    is_closed_ = is_closed_ || !bytes;
    frames_.feed(bytes.value_or(""));
  }

  /// Returns the next whole message that read() has taken in.
  template <class Message>
  std::optional<Message> next() {
    const auto frame = frames_.next();
    if (frame && !*frame) {
      return std::nullopt;
    }
    Result<Message> message = frame ? decode<Message>(**frame) : tl::unexpected(frame.error());
    is_closed_ = is_closed_ || !message;
    return message ? std::optional(std::move(*message)) : std::nullopt;
  }

  /// Waits for the next message. Returns nothing if the other end goes or the deadline comes first.
  template <class Message>
  std::optional<Message> await(SteadyTime deadline = SteadyTime::max()) {
    std::optional<Message> message = next<Message>();
    while (!message && !is_closed_ && steady_now() < deadline) {
      flush();
      pollfd item = poll_item();
      ::poll(&item, 1, poll_timeout_ms(deadline));
      read();
      message = next<Message>();
    }
    return message;
  }

  /// Whether the other end has gone, or has sent something that is not a message.
  [[nodiscard]] bool is_closed() const { return is_closed_; }
  [[nodiscard]] int descriptor() const { return socket_.descriptor(); }
  [[nodiscard]] pollfd poll_item() const {
    return {descriptor(), static_cast<int16_t>(unsent().count > 0 ? POLLIN | POLLOUT : POLLIN), 0};
  }

 private:
  BufferedSocket socket_;
  FrameReader frames_;
  bool is_closed_ = false;
};

}  // namespace drover::os
