#pragma once

#include <map>
#include <optional>
#include <string>

#include "config/host_settings.hpp"
#include "core/base/framing.hpp"
#include "core/protocol/client_protocol.hpp"
#include "transport/door/privileged_process.hpp"
#include "transport/uplink.hpp"

namespace drover {

/// Where a host's users reach the cluster. It has the kernel name each caller, and relays calls.
///
/// It greets clients only while the server is there, and hangs up on them when the server goes. So
/// a client sends its unanswered calls after each greeting, and needs no timer to notice a restart.
///
/// All that it holds for a user is bounded: connections, half-received calls, calls not yet sent
/// on, and replies not yet read.
class Door {
 public:
  Door(ClusterFolder folder, HostSettings host, const ConnectionKeys& connection_keys,
       PrivilegedProcess privileged);

  /// Serves until `stop` is readable. On a shared cluster it first gives up root.
  Result<> run(int stop);

 private:
  struct User {
    std::optional<std::string> name;  ///< Absent for a uid with no account.
    std::vector<std::string> groups;
    os::SteadyTime looked_up = os::SteadyTime::min();
    size_t connections = 0;
    Bytes half_received;
    UnsentBytes unsent_calls;
    UnsentBytes unread_replies;
  };
  struct Connection {
    std::string peer;
    int descriptor = 0;
    uid_t uid = 0;
    FrameReader frames;
    UnsentBytes unread_replies;
    bool may_wait = false;  ///< It has waited before, or has submitted the job to wait for.
  };

  Result<> open();
  void on_client(Envelope envelope);
  void admit(ConnectionId id, Envelope& envelope);
  Result<> check_may_connect(uid_t uid);
  /// Brings the user's name and groups up to date.
  Result<> look_up(uid_t uid);
  [[nodiscard]] UserGroups groups_of(const std::string& user) const;
  Result<> relay(ConnectionId id, Connection& connection, std::string_view bytes);
  Result<> on_server(std::string_view bytes);
  Result<> on_change(Uplink::Change change);
  void send_to_client(ConnectionId id, const ToClient& message);
  void drop_slow_readers();
  void disconnect(ConnectionId id);

  ClusterFolder folder_;
  HostSettings host_;
  PrivilegedProcess privileged_;
  zmq::context_t context_;
  zmq::socket_t clients_;
  Uplink server_;
  std::optional<Greeting> greeting_;
  std::map<ConnectionId, Connection> connections_;
  std::vector<ConnectionId> unreachable_;
  std::map<uid_t, User> users_;
};

}  // namespace drover
