#include "transport/uplink.hpp"

namespace drover {

Uplink::Uplink(zmq::context_t& context, const std::string& endpoint, const Credentials& credentials)
    : socket_(make_socket(context, zmq::socket_type::dealer)),
      monitor_(context, socket_,
               ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED |
                   ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
  constexpr int kFirstRetryMs = 10;
  constexpr int kSlowestRetryMs = 200;
  socket_.set(zmq::sockopt::curve_serverkey, credentials.server_key);
  socket_.set(zmq::sockopt::curve_publickey, credentials.own.public_key);
  socket_.set(zmq::sockopt::curve_secretkey, credentials.own.secret_key);
  socket_.set(zmq::sockopt::reconnect_ivl, kFirstRetryMs);
  socket_.set(zmq::sockopt::reconnect_ivl_max, kSlowestRetryMs);
  // Unbounded here, because a message must never be dropped on a live connection. The number of
  // slots, or the gateway's caps, bound what is under way.
  socket_.set(zmq::sockopt::sndhwm, 0);
  socket_.set(zmq::sockopt::rcvhwm, 0);
  socket_.connect(endpoint);
}

void Uplink::send(std::string_view message) {
  (void)socket_.send(zmq::buffer(message), zmq::send_flags::dontwait);
}

std::optional<zmq::message_t> Uplink::receive() {
  zmq::message_t message;
  if (!socket_.recv(message, zmq::recv_flags::dontwait)) {
    return std::nullopt;
  }
  return message;
}

std::optional<Uplink::Change> Uplink::next_change() {
  const auto event = monitor_.next();
  if (!event) {
    return std::nullopt;
  }
  if (event->kind == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
    return Change::connected;
  }
  return event->kind == ZMQ_EVENT_DISCONNECTED ? Change::disconnected : Change::refused;
}

Error key_refused(const ClusterFolder& folder) {
  return {Fault::forbidden,
          fmt::format("the server refused this key; stop the cluster and remove {} to get new keys",
                      folder.keys().string())};
}

}  // namespace drover
