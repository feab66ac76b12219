// What the servers of a cluster tell each other, and what they keep in etcd.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/base/fields.hpp"
#include "core/base/ids.hpp"

namespace drover::replication {

/// Rises each time a server becomes the leader. A term has one leader.
enum class Term : uint64_t {};

/// Names one copy of the store. A store that was wiped or copied afresh gets a new id, so it cannot
/// be taken for the copy that was in step.
using CopyId = Id128<struct CopyIdTag>;

/// Names a commit. Two stores at one position have the same contents.
struct Position {
  Term term{};
  uint64_t index = 0;
  DROVER_FIELDS(term, index)
  auto operator<=>(const Position&) const = default;
};

struct CopyState {
  CopyId id;
  Position position;
  DROVER_FIELDS(id, position)
};

/// The one record in etcd. It is compared there by its bytes, so it can gain no fields.
struct LeaderRecord {
  uint64_t serial = 0;  ///< It rises with each change, so that no value ever comes back.
  Term term{};
  /// The copies that have every confirmed commit, starting with the leader's. Only one of these can
  /// become the next leader's.
  std::vector<CopyId> in_step;
  std::string leader;  ///< Its name, which is only for messages.
  DROVER_FIELDS(serial, term, in_step, leader)
  bool operator==(const LeaderRecord&) const = default;
};

/// Reads the record, and replaces it if there is a replacement and the record is as expected.
struct RecordRequest {
  std::optional<LeaderRecord> expected;
  std::optional<LeaderRecord> replacement;
};

struct RecordReply {
  std::optional<LeaderRecord> record;  ///< As it is after the request.
  bool is_replaced = false;
};

/// A standby sends this to the other servers at each tick, and to its leader when it has news.
struct StandbyReport {
  std::string sender;
  Term term{};  ///< The highest that the standby has heard of.
  /// The standby starts a new session when it may have missed something. The leader then sends from
  /// `received` on.
  uint64_t session = 0;
  std::optional<CopyId> copy;
  Position received;
  Position synced;
  uint64_t session_bytes = 0;  ///< How much has arrived in this session.
  uint64_t round = 0;          ///< That of the latest ping in `term`.
  bool is_slow = false;        ///< Its last write took so long that it would hold commits up.
  std::optional<uint32_t> percent_copied;  ///< Set while it fetches a copy of the store.
  DROVER_FIELDS(sender, term, session, copy, received, synced, session_bytes, round, is_slow,
                percent_copied)
};

/// The leader sends this at each tick, and whenever it must know that it still leads.
struct Ping {
  std::string sender;
  Term term{};
  uint64_t session = 0;
  uint64_t round = 0;
  uint64_t session_bytes = 0;  ///< How much has been sent before it. It reveals a lost piece.
  bool must_copy = false;      ///< The leader's log cannot bring the standby up to date.
  bool hands_over = false;     ///< The standby is to take over now.
  /// The index of the last commit that was sent whole. The bytes alone can agree by chance.
  uint64_t sent = 0;
  DROVER_FIELDS(sender, term, session, round, session_bytes, must_copy, hands_over, sent)
};

/// Part of a commit. A large commit goes in many pieces, so that pings get through between them.
struct CommitPiece {
  std::string sender;
  Term term{};
  uint64_t session = 0;
  Position previous;
  Position position;
  uint64_t size = 0;
  uint64_t offset = 0;
  std::string bytes;
  DROVER_FIELDS(sender, term, session, previous, position, size, offset, bytes)

  /// What the piece adds to `session_bytes`. Even an empty one counts.
  [[nodiscard]] uint64_t cost() const { return bytes.size() + 64; }
};

using PeerMessage = std::variant<StandbyReport, Ping, CommitPiece>;

}  // namespace drover::replication
