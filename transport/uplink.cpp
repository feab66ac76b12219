#include "transport/uplink.hpp"

namespace drover {

Uplink::Uplink(zmq::context_t& context, const std::string& endpoint, const Passport& passport)
    : socket_(make_socket(context, zmq::socket_type::dealer)),
      monitor_(context, socket_,
               ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED |
                   ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
  constexpr int kFirstRetryMs = 10;
  constexpr int kConnectTimeoutMs = 3000;
  const int slowest_retry_ms = endpoint.starts_with("tcp:") ? 1000 : 200;
  socket_.set(zmq::sockopt::curve_serverkey, passport.server_key);
  socket_.set(zmq::sockopt::curve_publickey, passport.own.public_key);
  socket_.set(zmq::sockopt::curve_secretkey, passport.own.secret_key);
  socket_.set(zmq::sockopt::reconnect_ivl, kFirstRetryMs);
  socket_.set(zmq::sockopt::reconnect_ivl_max, slowest_retry_ms);
  socket_.set(zmq::sockopt::connect_timeout, kConnectTimeoutMs);
  socket_.set(zmq::sockopt::ipv6, endpoint.find('[') != std::string::npos);
  notice_dead_peers(socket_);
  // Unbounded here, because a message must never be dropped on a live connection. The number of
  // slots, or the gateway's caps, bound what is under way.
  socket_.set(zmq::sockopt::sndhwm, 0);
  socket_.set(zmq::sockopt::rcvhwm, 0);
  socket_.connect(endpoint);
}

void Uplink::send(std::string_view message) {
  (void)socket_.send(zmq::buffer(message), zmq::send_flags::dontwait);
}

void Uplink::send(zmq::message_t message) {
  (void)socket_.send(message, zmq::send_flags::dontwait);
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

Error key_refused() {
  return {Fault::forbidden,
          "the server refused this host's key, which may have been revoked; get a token from a "
          "manager, and run 'drover join' again"};
}

}  // namespace drover
