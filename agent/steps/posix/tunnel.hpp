#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "agent/steps/parcel_queue.hpp"
#include "agent/steps/posix/poller.hpp"
#include "os/local_socket.hpp"

namespace drover::steps {

/// One end of a tunnel. It joins local sockets to sockets at the other end. Each link has a window
/// of its own, so a slow reader holds up no other link.
class Tunnel {
 public:
  explicit Tunnel(bool is_on_first_node) : next_link_(is_on_first_node ? 0 : 1) {}

  /// The other end gets a socket that is connected to this one's peer.
  void add(os::Fd socket);
  /// Returns a socket for each link that the other end has added.
  std::vector<os::Fd> take_opened() { return std::exchange(opened_, {}); }

  /// Moves bytes to and from the local sockets. It is due when descriptor() is readable.
  void pump();
  [[nodiscard]] int descriptor() const { return poller_.descriptor(); }
  void receive(Parcel parcel);
  [[nodiscard]] const ParcelQueue& queue() const { return queue_; }

  /// The other end has gone. Each local socket still gets what has arrived for it.
  void close_all();
  [[nodiscard]] bool has_links() const { return !links_.empty(); }

 private:
  static constexpr Bytes kWindow = kibibytes(512);

  struct Link {
    os::BufferedSocket socket;
    int64_t credit = static_cast<int64_t>(kWindow.count);
    uint32_t delivered = 0;  ///< The bytes for which the other end is owed credit.
    bool is_closed = false;  ///< By the other end.
    Poller::Interest interest = 0;
  };

  void on(Segment segment);
  void serve(uint32_t id, bool reads);

  Poller poller_;
  ParcelQueue queue_;
  std::map<uint32_t, Link> links_;
  uint32_t next_link_;  ///< One end uses the even numbers, and the other the odd.
  std::vector<os::Fd> opened_;
};

}  // namespace drover::steps
