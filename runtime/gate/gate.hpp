#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "config/host_settings.hpp"
#include "transport/listener.hpp"
#include "transport/uplink.hpp"

namespace drover {

/// The program by which guests reach the cluster. Guests are desktops and the holders of users'
/// keys, and to them the gate looks like the server. It forwards each connection under keys that
/// only the server's host can make.
///
/// ZeroMQ gathers a message of many frames without any bound, so whoever holds a key can fill the
/// memory of the process that admits it. The gate takes that risk in place of the server, since it
/// holds no state that would be lost.
class Gate {
 public:
  enum class Ending : uint8_t { stopped, flooded, key_changed };

  Gate(ClusterFolder folder, ServerAddress server, KeyPair server_key);

  /// Serves until `stop` is readable, or until the process uses too much memory.
  Result<Ending> run(int stop);

 private:
  /// One guest's connection, and the connection to the server that carries it on.
  struct Connection {
    std::string key;
    int descriptor = 0;
    std::unique_ptr<Uplink> server;
    UnsentBytes unsent;  ///< What waits to be sent, in both directions together.
  };

  struct Listener {
    Listener(zmq::context_t& context, KeyAuthenticator& check, Port which);

    Port port;
    zmq::socket_t socket;
    SocketMonitor monitor;
    std::map<std::string, Connection> connections;
  };

  bool admits(Port port, const std::string& key);
  void pass_inward(Listener& listener);
  /// Returns whether the connection is still open.
  static bool pass_outward(Listener& listener, const std::string& peer, Connection& connection);
  static void notice_disconnections(Listener& listener);

  ClusterFolder folder_;
  ServerAddress server_;
  KeyPair server_key_;
  std::set<std::pair<Port, std::string>> guests_;
  std::filesystem::file_time_type key_list_time_;
  zmq::context_t context_{1, 1 << 16};
  KeyAuthenticator key_check_;
  Listener doors_;
  Listener agents_;
};

}  // namespace drover
