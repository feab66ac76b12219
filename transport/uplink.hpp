#pragma once

#include <array>
#include <optional>
#include <string>

#include "transport/curve_keys.hpp"
#include "transport/sockets.hpp"

namespace drover {

/// A door's or an agent's encrypted connection to the server. It reconnects by itself; what was
/// under way when it broke is lost, so each connection must begin with a hello.
class Uplink {
 public:
  enum class Change : uint8_t { connected, disconnected, refused };

  Uplink(zmq::context_t& context, const std::string& endpoint, const Passport& passport);

  void send(std::string_view message);
  void send(zmq::message_t message);
  std::optional<zmq::message_t> receive();
  std::optional<Change> next_change();

  std::array<zmq::pollitem_t, 2> poll_items() { return {readable(socket_), monitor_.poll_item()}; }

 private:
  zmq::socket_t socket_;
  Monitor monitor_;
};

Error key_refused();

}  // namespace drover
