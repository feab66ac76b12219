#pragma once

#include <array>
#include <span>

#include "config/host_settings.hpp"
#include "transport/sockets.hpp"

namespace drover::replication {

/// Listens on the ports of doors and agents while the server is a standby, and never answers.
///
/// Hosts wait on these connections at no cost. When the server is elected it closes them, and so
/// all hosts know at once to connect again. Refused connections would have to be tried over and
/// over.
class HeldPorts {
 public:
  Result<> listen(const ServerAddress& own);
  /// Returns once one of the items is ready.
  void hold_until(std::span<zmq::pollitem_t> items);

 private:
  zmq::context_t context_;
  std::array<zmq::socket_t, 2> sockets_;
};

}  // namespace drover::replication
