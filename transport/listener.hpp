#pragma once

#include <functional>
#include <string>

#include "transport/curve_keys.hpp"
#include "transport/sockets.hpp"

namespace drover {

/// Tells ZeroMQ, through its ZAP protocol, which keys may connect to which port. Without it CURVE
/// would admit any key, so it must exist before any socket listens.
class KeyAuthenticator {
 public:
  using Admits = std::function<bool(Port port, const std::string& key)>;

  KeyAuthenticator(zmq::context_t& context, std::string secret_key, Admits admits);

  /// Makes a ROUTER socket that admits only the keys for this port. The caller binds it.
  zmq::socket_t make_listener(Port port);

  /// Answers ZeroMQ's questions about new connections. Call it when poll_item() is ready.
  void answer_pending();
  zmq::pollitem_t poll_item() { return readable(requests_); }

 private:
  zmq::context_t* context_;
  std::string secret_key_;
  Admits admits_;
  zmq::socket_t requests_;
};

/// The public key that the sender of this message has proved to be its own.
std::string key_of(zmq::message_t& message);

/// Closes a connection at once, given its descriptor, and discards whatever was still to be sent on
/// it. ZeroMQ has no call for that.
void drop_connection(int descriptor);

/// The hard limit on this process's open files. A daemon raises its soft limit to that.
size_t most_open_files();
/// How many descriptors a daemon's connections may take. The rest of its limit is for its files.
size_t descriptors_for_connections(size_t open_files);
/// Fails if a server with this limit would have to turn some of these connections away.
Result<> check_room_for_connections(size_t connections, size_t open_files);

}  // namespace drover
