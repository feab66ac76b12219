#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "core/agent_protocol.hpp"
#include "core/framing.hpp"
#include "os/files.hpp"

// What the agent and a supervisor share: a slot, which is a folder in the spool, and a connection.
namespace drover {

/// A supervisor starts with these descriptors, and with its slot's path as its only argument.
inline constexpr int kListenerDescriptor = 3;
inline constexpr int kRecordDescriptor = 4;

/// Marks a job's processes, so that they can be found if their supervisor dies.
inline constexpr std::string_view kMarkVariable = "DROVER_MARK";

/// The attempt that a slot holds, from before its start until its result is acknowledged.
struct SlotRecord {
  AttemptId attempt;
  Incarnation incarnation{};
  std::string mark;
  bool may_have_started = false;
  std::optional<pid_t> session;
  std::optional<AttemptResult> result;
  DROVER_FIELDS(attempt, incarnation, mark, may_have_started, session, result)
};

/// Records overwrite one block that the slot has from the start, so a full disk cannot lose a
/// result. They are not synced: after a power cut the incarnation changes, which says enough.
Result<> write_record(int file, const std::optional<SlotRecord>& record);
std::optional<SlotRecord> read_record(int file);

struct Assignment {
  SlotRecord record;
  LaunchOrder order;
  std::string server;
  std::string node;
  std::string home;
  std::string shell;
  uint64_t open_files = 0;  ///< The limit that the agent had before it raised its own.
  DROVER_FIELDS(record, order, server, node, home, shell, open_files)
};

using ToSupervisor = std::variant<Assignment, StopOrder>;

/// A stream socket that carries whole messages. A supervisor sends only AttemptResults.
class Channel {
 public:
  explicit Channel(os::Fd socket);

  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// Returns false if the other end has gone.
  template <class Message>
  bool send(const Message& message) {
    return send_bytes(framed(encode(message)));
  }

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
