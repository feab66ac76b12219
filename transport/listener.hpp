#pragma once

#include <string>

#include "transport/curve_keys.hpp"
#include "transport/sockets.hpp"

namespace drover {

/// Tells ZeroMQ, by its ZAP protocol, which keys may connect in which role. Without one, CURVE
/// would admit any key, so it must exist before any socket listens.
class KeyCheck {
 public:
  KeyCheck(zmq::context_t& context, ServerKeys keys);

  /// A ROUTER that admits only keys of this role. Bind it afterwards.
  zmq::socket_t make_listener(Role role);

  void answer_pending();
  zmq::pollitem_t poll_item() { return readable(requests_); }

 private:
  zmq::context_t* context_;
  ServerKeys keys_;
  zmq::socket_t requests_;
};

}  // namespace drover
