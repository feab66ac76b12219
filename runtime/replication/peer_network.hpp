#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "config/host_settings.hpp"
#include "runtime/replication/actions.hpp"
#include "transport/listener.hpp"
#include "transport/uplink.hpp"

namespace drover::replication {

/// The connections between the servers, for one thread. Each server connects to all the others and
/// reports on those connections, and a leader answers on the same ones. Both ends prove that they
/// have the server's secret key.
class PeerNetwork {
 public:
  struct Disconnected {
    std::string peer;
  };
  using Event = std::variant<PeerMessage, Disconnected>;

  PeerNetwork(ServerAddress own, KeyPair server_key);

  Result<> listen();
  /// The other servers' addresses, by their names.
  void set_peers(const std::map<std::string, std::string>& addresses);
  /// Starts each connection afresh. One that lost packets for a while may take long to recover.
  void reconnect();

  /// The names, addresses and port of those that it is not connected to, for a message.
  [[nodiscard]] std::vector<std::string> unreachable() const;

  /// A message for a peer that is not connected is dropped.
  void send(const Send& order);
  /// Waits until something arrives, `wake` is readable, or the deadline comes.
  std::vector<Event> receive(std::span<zmq::pollitem_t> wake, os::SteadyTime deadline);

 private:
  struct Peer {
    std::string address;
    std::unique_ptr<Uplink> uplink;
    bool is_connected = false;
    std::string routing_id;  ///< That of the connection on which it last reported.
  };

  void connect(Peer& peer);

  ServerAddress own_;
  KeyPair server_key_;
  zmq::context_t context_;
  KeyAuthenticator key_check_;
  zmq::socket_t reports_;
  std::map<std::string, Peer> peers_;
};

}  // namespace drover::replication
