#include "transport/uplink.hpp"

#include <chrono>
#include <utility>

namespace drover {

Uplink::Uplink(zmq::context_t& context, const std::string& endpoint,
               const ConnectionKeys& connection_keys)
    : endpoint_(endpoint),
      socket_(make_socket(context, zmq::socket_type::dealer)),
      monitor_(context, socket_,
               ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED |
                   ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_CONNECT_RETRIED) {
  constexpr int kFirstRetryMs = 10;
  constexpr int kConnectTimeoutMs = 3000;
  const int slowest_retry_ms = endpoint.starts_with("tcp:") ? 1000 : 200;
  socket_.set(zmq::sockopt::curve_serverkey, connection_keys.server_key);
  socket_.set(zmq::sockopt::curve_publickey, connection_keys.own.public_key);
  socket_.set(zmq::sockopt::curve_secretkey, connection_keys.own.secret_key);
  socket_.set(zmq::sockopt::reconnect_ivl, kFirstRetryMs);
  socket_.set(zmq::sockopt::reconnect_ivl_max, slowest_retry_ms);
  socket_.set(zmq::sockopt::connect_timeout, kConnectTimeoutMs);
  socket_.set(zmq::sockopt::ipv6, endpoint.find('[') != std::string::npos);
  notice_dead_peers(socket_);
  // The socket's queues are unbounded, because a message must never be dropped on a live
  // connection. What can be under way is bounded anyway, by a node's slots or by the gateway's
  // limits.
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
  // ZeroMQ announces a retry as soon as a connection breaks. After a protocol error it gives up
  // instead, and the missing announcement is the only sign of that. So if none comes in time, this
  // connects again itself.
  constexpr Duration kLongestSilence = std::chrono::seconds(1);
  while (const auto event = monitor_.next()) {
    restart_at_ = event->kind == ZMQ_EVENT_DISCONNECTED ? os::steady_now() + kLongestSilence
                                                        : os::SteadyTime::max();
    if (event->kind == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
      has_reported_garbling_ = false;
      return Change::connected;
    }
    if (event->kind != ZMQ_EVENT_CONNECT_RETRIED) {
      return event->kind == ZMQ_EVENT_DISCONNECTED ? Change::disconnected : Change::refused;
    }
  }
  if (restart_at_ == os::SteadyTime::max() || os::steady_now() < restart_at_) {
    return std::nullopt;
  }
  reconnect();
  return std::exchange(has_reported_garbling_, true) ? std::nullopt
                                                     : std::optional(Change::garbled);
}

void Uplink::reconnect() {
  restart_at_ = os::SteadyTime::max();
  ::zmq_disconnect(socket_.handle(), endpoint_.c_str());
  socket_.connect(endpoint_);
}

Error key_refused() {
  return {Fault::forbidden,
          "the server refused this host's key, which may have been revoked; get a token from a "
          "manager, and run 'drover join' again"};
}

}  // namespace drover
