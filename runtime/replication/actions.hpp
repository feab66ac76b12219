// What a Standby or a Leader wants done, and the bounds that both keep to.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "runtime/replication/commit_log.hpp"

namespace drover::replication {

struct Send {
  std::string to;
  PeerMessage message;
};

/// Commits these batches to the store as one, and syncs it.
struct WriteBatches {
  std::vector<std::shared_ptr<const std::string>> batches;
  Position position;
};

/// Replaces the store with a copy of that server's.
struct FetchCopy {
  std::string from;
};

/// A server has at most one RecordRequest under way, and at most one WriteBatches or FetchCopy.
using Action = std::variant<Send, WriteBatches, FetchCopy, RecordRequest>;
using Actions = std::vector<Action>;

/// The simulation makes the sizes small, so that it meets them.
struct Bounds {
  Bytes piece = mebibytes(1);
  Bytes in_flight = mebibytes(8);  ///< To one standby.
  Bytes kept_log = mebibytes(32);
  /// A standby that is further behind than this must fetch a copy.
  Bytes longest_log = mebibytes(1024);
  Bytes merged_write = mebibytes(4);

  /// The leader gives up on a silent standby before a standby gives up on a silent leader. So a bad
  /// link between the two usually costs a copy, and not a change of leader.
  static constexpr Ticks kStandbySilence = 10;
  static constexpr Ticks kLeaderSilence = 13;

  /// How long the leader waits for a standby to sync so many bytes.
  static Ticks patience_for(Bytes size) { return 14 + (size.count / mebibytes(1).count); }
};

}  // namespace drover::replication
