#include "runtime/replication/held_ports.hpp"

#include <algorithm>

#include "core/base/ids.hpp"

namespace drover::replication {

Result<> HeldPorts::listen(const ServerAddress& own) {
  for (const Port port : {Port::door, Port::agent}) {
    zmq::socket_t& socket = sockets_.at(value_of(port));
    socket = make_socket(context_, zmq::socket_type::stream);
    socket.set(zmq::sockopt::rcvhwm, 1);
    notice_dead_peers(socket);
    DROVER_CHECK(listen_on(socket, own.endpoint(port)));
  }
  return {};
}

void HeldPorts::hold_until(std::span<zmq::pollitem_t> items) {
  while (std::ranges::none_of(items, is_ready)) {
    wait_for(items, {readable(sockets_[0]), readable(sockets_[1])}, os::SteadyTime::max());
    for (zmq::socket_t& socket : sockets_) {
      receive_from(socket);
    }
  }
}

}  // namespace drover::replication
