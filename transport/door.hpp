#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/client_protocol.hpp"
#include "core/framing.hpp"
#include "transport/uplink.hpp"

namespace drover {

/// Where a host's users reach the cluster. It has the kernel name each caller, and relays calls.
///
/// It greets clients only while the server is there, and hangs up on them when the server goes. So
/// a client sends its unanswered calls after each greeting, and needs no timer to notice a restart.
class Door {
 public:
  Door(ClusterFolder folder, const Credentials& credentials);

  /// Serves until `stop` is readable.
  Result<> run(int stop);

 private:
  struct Connection {
    std::string peer;
    std::string user;
    FrameReader frames;
  };

  void on_client(Envelope envelope);
  void admit(ConnectionId id, Envelope& envelope);
  Result<> relay(ConnectionId id, Connection& connection, std::string_view bytes);
  Result<> on_server(std::string_view bytes);
  Result<> on_change(Uplink::Change change);
  void tell(ConnectionId id, const ToClient& message);
  void hang_up(ConnectionId id);

  ClusterFolder folder_;
  zmq::context_t context_;
  zmq::socket_t clients_;
  Uplink server_;
  std::optional<Greeting> greeting_;
  std::map<ConnectionId, Connection> connections_;
  std::map<std::string, Bytes> buffered_by_user_;
  std::string owner_;
};

}  // namespace drover
