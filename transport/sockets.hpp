#pragma once

#include <zmq.hpp>

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "os/host.hpp"

// What all of Drover's ZeroMQ sockets have in common. No call here blocks, except wait_for().
namespace drover {

/// Makes a socket that drops unsent messages when it is closed. By default ZeroMQ would wait for
/// them for ever.
zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type);
Result<> listen_on(zmq::socket_t& socket, const std::string& endpoint);

/// Has the kernel close a TCP connection whose other end has been silent for half a minute.
void notice_dead_peers(zmq::socket_t& socket);

/// Counts the bytes that have been handed to ZeroMQ and not yet written, since ZeroMQ does not
/// report them. Copies of a counter share one count.
class UnsentBytes {
 public:
  [[nodiscard]] Bytes size() const { return {*bytes_}; }
  /// Makes a message that adds `cost` to each of these counters until ZeroMQ frees it.
  static zmq::message_t track(std::string bytes, Bytes cost, std::vector<UnsentBytes> counters);

 private:
  std::shared_ptr<std::atomic<uint64_t>> bytes_ = std::make_shared<std::atomic<uint64_t>>();
};

/// A message on a ROUTER or STREAM socket, with the id of the connection that it came on.
struct Envelope {
  std::string peer;
  zmq::message_t body;
};

std::optional<Envelope> receive_from(zmq::socket_t& socket);
/// Returns false if the peer has gone, or has stopped reading.
bool send_to(zmq::socket_t& socket, std::string_view peer, std::string_view body);
bool send_to(zmq::socket_t& socket, std::string_view peer, zmq::message_t body);

inline zmq::pollitem_t readable(zmq::socket_t& socket) {
  return {socket.handle(), 0, ZMQ_POLLIN, 0};
}
inline zmq::pollitem_t readable(int fd) {
  return {nullptr, static_cast<zmq_fd_t>(fd), ZMQ_POLLIN, 0};
}
inline bool is_ready(const zmq::pollitem_t& item) { return item.revents != 0; }

/// Blocks until an item is ready or the deadline comes. It may also return early.
void wait_for(std::span<zmq::pollitem_t> items, os::SteadyTime deadline = os::SteadyTime::max());
/// Waits for `more` too, whose readiness the caller need not learn.
void wait_for(std::span<zmq::pollitem_t> items, std::vector<zmq::pollitem_t> more,
              os::SteadyTime deadline);

/// Reports what happens to a socket's connections, which ZeroMQ otherwise hides.
class SocketMonitor {
 public:
  struct Event {
    int kind = 0;
    int descriptor = 0;
  };

  /// `watched` must outlive the monitor, so declare the monitor after it.
  SocketMonitor(zmq::context_t& context, zmq::socket_t& watched, int events);
  SocketMonitor(const SocketMonitor&) = delete;
  SocketMonitor& operator=(const SocketMonitor&) = delete;
  ~SocketMonitor();

  std::optional<Event> next();
  zmq::pollitem_t poll_item() { return readable(events_); }

 private:
  void* watched_;
  zmq::socket_t events_;
};

}  // namespace drover
