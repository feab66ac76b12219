#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <variant>
#include <vector>

#include "client/streams/protocol.hpp"

// A tunnel carries many connections, called links, between a job's first node and another host. The
// other host makes calls and the first node answers them, either through the server or directly.
namespace drover::steps {

struct Segment {
  enum class Kind : uint8_t { open, data, credit, close, kCount };
  uint32_t link = 0;
  Kind kind = Kind::data;
  std::string bytes;
  uint32_t credit = 0;  ///< How many more bytes the link may send.
  DROVER_FIELDS(link, kind, bytes, credit)
};

struct Parcel {
  uint64_t received = 0;  ///< How many segments the sender has had.
  uint64_t first = 0;     ///< The number of the first of `segments`.
  std::vector<Segment> segments;
  DROVER_FIELDS(received, first, segments)
};

/// One end of a tunnel's sequence of segments. The other end gets each segment once and in order,
/// though parcels may be lost, repeated or reordered. It does no I/O.
class ParcelQueue {
 public:
  void add(Segment segment) { unconfirmed_.push_back(std::move(segment)); }
  [[nodiscard]] bool has_unconfirmed() const { return !unconfirmed_.empty(); }

  /// Has the oldest of the segments that the other end has not confirmed.
  [[nodiscard]] Parcel parcel() const;
  [[nodiscard]] Parcel receipt() const { return {.received = received_}; }
  /// Returns the segments that are new.
  std::vector<Segment> receive(Parcel parcel);

 private:
  std::deque<Segment> unconfirmed_;
  uint64_t confirmed_ = 0;
  uint64_t received_ = 0;
};

struct TunnelCall {
  /// The first call goes through the server, which vouches for the user. After that, knowing this
  /// key is what admits a direct call.
  frontend::SessionKey session;
  std::string
      node;  ///< The caller's name, if it is the step manager on another of the job's nodes.
  uint64_t serial = 0;
  bool waits = false;  ///< The answer is to come only when there are segments for it.
  Parcel parcel;
  DROVER_FIELDS(session, node, serial, waits, parcel)
};

struct TunnelAnswer {
  uint64_t serial = 0;
  Parcel parcel;
  /// Where to call directly, and the CURVE key that answers there. Both may be empty.
  std::string endpoint;
  std::string key;
  DROVER_FIELDS(serial, parcel, endpoint, key)
};

using TunnelReply = std::variant<Error, TunnelAnswer>;

}  // namespace drover::steps
