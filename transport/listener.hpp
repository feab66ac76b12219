#pragma once

#include <functional>
#include <string>

#include "transport/curve_keys.hpp"
#include "transport/sockets.hpp"

namespace drover {

/// Tells ZeroMQ, by its ZAP protocol, which keys may connect to which port. Without one, CURVE
/// would admit any key, so it must exist before any socket listens.
class KeyAuthenticator {
 public:
  using Admits = std::function<bool(Port port, const std::string& key)>;

  KeyAuthenticator(zmq::context_t& context, std::string secret_key, Admits admits);

  /// A ROUTER that admits only keys for this port. Bind it afterwards.
  zmq::socket_t make_listener(Port port);

  void answer_pending();
  zmq::pollitem_t poll_item() { return readable(requests_); }

 private:
  zmq::context_t* context_;
  std::string secret_key_;
  Admits admits_;
  zmq::socket_t requests_;
};

/// The key that the sender of this message proved it holds.
std::string key_of(zmq::message_t& message);

/// Ends the connection that a message came by, at once and with whatever it had yet to send.
void drop_connection(int descriptor);

}  // namespace drover
