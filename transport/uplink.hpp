#pragma once

#include <array>
#include <optional>
#include <string>

#include "transport/curve_keys.hpp"
#include "transport/sockets.hpp"

namespace drover {

/// The encrypted connection to one server. It reconnects by itself.
/// Messages that were under way when it broke are lost, so each new connection must begin with a
/// hello.
class Uplink {
 public:
  enum class Change : uint8_t {
    connected,
    disconnected,
    /// The server does not admit this host's key.
    refused,
    /// Follows `disconnected` if a protocol error was the cause. It is reported once until the next
    /// connection succeeds.
    garbled,
  };

  Uplink(zmq::context_t& context, const std::string& endpoint,
         const ConnectionKeys& connection_keys);

  void send(std::string_view message);
  void send(zmq::message_t message);
  std::optional<zmq::message_t> receive();
  /// Returns the next change to the connection, if there is one. Call it when a poll item is ready,
  /// and when deadline() comes.
  std::optional<Change> next_change();
  /// Drops the connection and what was under way on it, and starts another. No change is reported
  /// for the drop.
  void reconnect();
  [[nodiscard]] os::SteadyTime deadline() const { return restart_at_; }

  std::array<zmq::pollitem_t, 2> poll_items() { return {readable(socket_), monitor_.poll_item()}; }

 private:
  std::string endpoint_;
  zmq::socket_t socket_;
  SocketMonitor monitor_;
  os::SteadyTime restart_at_ = os::SteadyTime::max();
  bool has_reported_garbling_ = false;
};

Error key_refused();

/// The line to log on Change::garbled.
inline constexpr const char* kGarbledConnection =
    "what came from the server's address was corrupt, or not Drover's protocol; connecting again";

}  // namespace drover
