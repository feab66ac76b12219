#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "agent/slot/assignment.hpp"
#include "core/base/framing.hpp"
#include "os/files.hpp"

// What the agent and a supervisor share: a slot, which is a folder in the spool, and a connection.
namespace drover {

/// A supervisor starts with these descriptors, and with its slot's path as its only argument.
inline constexpr int kListenerDescriptor = 3;
inline constexpr int kRecordDescriptor = 4;

/// With a user and a command after it, has a supervisor run that command as that user.
inline constexpr std::string_view kAsUserVerb = "--as";

/// Records overwrite space that the slot has from the start, so a full disk cannot lose a
/// result. They are not synced: after a power cut the incarnation changes, which says enough.
Result<> reserve_record(int file);
Result<> write_record(int file, const std::optional<SlotRecord>& record);
std::optional<SlotRecord> read_record(int file);

/// A stream socket that carries whole messages.
class Channel {
 public:
  explicit Channel(os::Fd socket);

  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// Returns false if the other end has gone.
  template <class Message>
  bool send(const Message& message) {
    return send_bytes(framed(encode(message)));
  }

  /// Whether a small message could be sent without waiting.
  [[nodiscard]] bool has_room() const;

  /// Reads once, which blocks if nothing has come. Returns false if the other end has gone.
  bool read();

  /// A message that read() has completed.
  template <class Message>
  std::optional<Message> next() {
    const auto frame = frames_.next().value();
    return frame ? std::optional(decode<Message>(*frame).value()) : std::nullopt;
  }

 private:
  bool send_bytes(std::string_view bytes);

  os::Fd socket_;
  FrameReader frames_;
};

}  // namespace drover
