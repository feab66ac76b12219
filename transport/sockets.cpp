#include "transport/sockets.hpp"

#include <algorithm>
#include <cstring>
#include <thread>

#include "os/files.hpp"

namespace drover {

zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type) {
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, 0);
  return socket;
}

Result<> listen_on(zmq::socket_t& socket, const std::string& endpoint) {
  constexpr int kBacklog = 4096;  // Every node may reconnect at once.
  socket.set(zmq::sockopt::backlog, kBacklog);
  socket.set(zmq::sockopt::ipv6, endpoint.find('[') != std::string::npos);
  // A daemon that was killed gives up its pid file a moment before its ports.
  const os::SteadyTime deadline = os::steady_now() + std::chrono::seconds(1);
  while (::zmq_bind(socket.handle(), endpoint.c_str()) != 0) {
    if (const int error = ::zmq_errno(); error != EADDRINUSE || os::steady_now() > deadline) {
      return os::failure("listen on", os::Path(endpoint).filename().native(), error);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return {};
}

void notice_dead_peers(zmq::socket_t& socket) {
  constexpr int kIdleSeconds = 15;
  constexpr int kProbeSeconds = 5;
  constexpr int kPatienceMs = 30'000;
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, kIdleSeconds);
  socket.set(zmq::sockopt::tcp_keepalive_intvl, kProbeSeconds);
  if (!os::kIsWindows) {  // Windows gives up sooner anyway, and Wine refuses the option.
    socket.set(zmq::sockopt::tcp_maxrt, kPatienceMs);
  }
}

zmq::message_t UnsentBytes::track(std::string bytes, Bytes cost,
                                  std::vector<UnsentBytes> counters) {
  struct TrackedMessage {
    std::string bytes;
    Bytes cost;
    std::vector<UnsentBytes> counters;
  };
  for (const UnsentBytes& backlog : counters) {
    *backlog.bytes_ += cost.count;
  }
  auto* tracked = new TrackedMessage{std::move(bytes), cost, std::move(counters)};
  const auto release = [](void* /*data*/, void* hint) {
    const std::unique_ptr<TrackedMessage> done(static_cast<TrackedMessage*>(hint));
    for (const UnsentBytes& backlog : done->counters) {
      *backlog.bytes_ -= done->cost.count;
    }
  };
  return {tracked->bytes.data(), tracked->bytes.size(), release, tracked};
}

std::optional<Envelope> receive_from(zmq::socket_t& socket) {
  zmq::message_t peer;
  if (!socket.recv(peer, zmq::recv_flags::dontwait)) {
    return std::nullopt;
  }
  Envelope envelope{.peer = peer.to_string()};
  // Drover's messages have one frame. If a peer sends more, all but the last are dropped.
  for (bool more = peer.more(); more && socket.recv(envelope.body);) {
    more = envelope.body.more();
  }
  return envelope;
}

bool send_to(zmq::socket_t& socket, std::string_view peer, std::string_view body) {
  return ::zmq_send(socket.handle(), peer.data(), peer.size(), ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0 &&
         ::zmq_send(socket.handle(), body.data(), body.size(), ZMQ_DONTWAIT) >= 0;
}

bool send_to(zmq::socket_t& socket, std::string_view peer, zmq::message_t body) {
  return ::zmq_send(socket.handle(), peer.data(), peer.size(), ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0 &&
         ::zmq_msg_send(body.handle(), socket.handle(), ZMQ_DONTWAIT) >= 0;
}

void wait_for(std::span<zmq::pollitem_t> items, os::SteadyTime deadline) {
  // An interrupted wait looks like an early wake-up, which every caller's loop allows for.
  ::zmq_poll(items.data(), static_cast<int>(items.size()), os::poll_timeout_ms(deadline));
}

void wait_for(std::span<zmq::pollitem_t> items, std::vector<zmq::pollitem_t> more,
              os::SteadyTime deadline) {
  more.insert(more.begin(), items.begin(), items.end());
  wait_for(more, deadline);
  std::ranges::copy(std::span(more).first(items.size()), items.begin());
}

SocketMonitor::SocketMonitor(zmq::context_t& context, zmq::socket_t& watched, int events)
    : watched_(watched.handle()), events_(make_socket(context, zmq::socket_type::pair)) {
  const std::string endpoint = fmt::format("inproc://monitor-{}", watched_);
  if (::zmq_socket_monitor(watched_, endpoint.c_str(), events) != 0) {
    throw zmq::error_t();
  }
  events_.set(zmq::sockopt::rcvhwm, 0);  // A full pipe would block ZeroMQ's own thread.
  events_.connect(endpoint);
}

SocketMonitor::~SocketMonitor() { ::zmq_socket_monitor(watched_, nullptr, 0); }

std::optional<SocketMonitor::Event> SocketMonitor::next() {
  // An event's first frame holds its kind in 16 bits and a value in 32. The second frame is an
  // address, which is not needed.
  const auto frames = receive_from(events_);
  if (!frames) {
    return std::nullopt;
  }
  uint16_t kind = 0;
  int32_t value = 0;
  std::memcpy(&kind, frames->peer.data(), sizeof kind);
  std::memcpy(&value, frames->peer.data() + sizeof kind, sizeof value);
  return Event{kind, value};
}

}  // namespace drover
