#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "agent/devices.hpp"
#include "core/agent_protocol.hpp"
#include "core/framing.hpp"
#include "os/files.hpp"
#include "os/job_rules.hpp"

// What the agent and a supervisor share: a slot, which is a folder in the spool, and a connection.
namespace drover {

/// A supervisor starts with these descriptors, and with its slot's path as its only argument.
inline constexpr int kListenerDescriptor = 3;
inline constexpr int kRecordDescriptor = 4;

/// With a user and a command after it, has a supervisor run that command as that user.
inline constexpr std::string_view kAsUserVerb = "--as";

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
  Devices devices;
  std::string owner;
  std::string scratch;
  std::optional<std::string> cgroup;
  bool is_scratch_precious = false;  ///< It holds results that no second attempt would make again.
  bool is_suspended = false;         ///< Then its processors are not its own.
  Resources resources;
  DROVER_FIELDS(attempt, incarnation, mark, may_have_started, session, result, devices, owner,
                scratch, cgroup, is_scratch_precious, is_suspended, resources)
};

/// Records overwrite space that the slot has from the start, so a full disk cannot lose a
/// result. They are not synced: after a power cut the incarnation changes, which says enough.
Result<> reserve_record(int file);
Result<> write_record(int file, const std::optional<SlotRecord>& record);
std::optional<SlotRecord> read_record(int file);

/// What a supervisor needs to know of its node and its cluster.
struct Surroundings {
  std::string node;
  std::string server;
  std::string server_address;  ///< Empty in a personal cluster.
  std::string folder;
  std::string kept;
  std::string home;  ///< This and the shell are those of the agent's own user.
  std::string shell;
  uint64_t open_files = 0;  ///< The limit that the agent had before it raised its own.
  bool has_gpus = false;
  Enforcement enforcement;
  JobRules rules;
  Terms terms;
  DROVER_FIELDS(node, server, server_address, folder, kept, home, shell, open_files, has_gpus,
                enforcement, rules, terms)
};

struct Lease {
  std::optional<Stamp> end = Stamp{};  ///< Absent: it has none.
  DROVER_FIELDS(end)
};

struct Assignment {
  SlotRecord record;
  LaunchOrder order;
  Surroundings site;
  Lease lease;
  /// The name that the scratch folder should have, which is the same on all of the job's nodes.
  std::string common_scratch;
  DROVER_FIELDS(record, order, site, lease, common_scratch)
};

/// A job that is resumed may find its old processors taken.
struct Reassignment {
  RestrainOrder order;
  std::vector<uint32_t> cpus;
  DROVER_FIELDS(order, cpus)
};

using ToSupervisor = std::variant<Assignment, StopOrder, Lease, Reassignment, SignalOrder>;
using FromSupervisor = std::variant<AttemptResult, AttemptReady>;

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
