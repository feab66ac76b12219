#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/slot/assignment.hpp"
#include "core/base/framing.hpp"
#include "os/files.hpp"

// An agent and a supervisor share a slot, which is a folder in the spool. It holds the attempt's
// record and the socket that connects them.
namespace drover {

inline constexpr std::string_view kRecordFile = "record";

/// A supervisor starts with these descriptors, and with its slot's path as its only argument.
inline constexpr int kListenerDescriptor = 3;
inline constexpr int kRecordDescriptor = 4;

/// `drover-supervisor --as USER COMMAND...` runs the command as that user.
inline constexpr std::string_view kAsUserVerb = "--as";

/// A record overwrites space that was reserved when the slot was made, so a full disk cannot lose a
/// result. Records are not synced. After a power cut the node has a new incarnation, which tells
/// the server that its attempts are lost.
Result<> reserve_record(int file);
Result<> write_record(int file, const std::optional<SlotRecord>& record);
std::optional<SlotRecord> read_record(int file);

/// Adds the report to the slot's file of them, which the attempt's first one empties. Returns false
/// if the attempt has reported as much as it may.
bool keep_step_report(const os::Path& slot, const StepReport& report, bool is_first);
std::vector<StepReport> read_step_reports(const os::Path& slot);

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

  /// Reads from the socket once, and blocks if nothing has come. Returns false if the other end has
  /// gone.
  bool read();

  /// Returns the next whole message that read() has received.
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
