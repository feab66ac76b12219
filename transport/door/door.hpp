#pragma once

#include <map>
#include <optional>
#include <string>

#include "config/host_settings.hpp"
#include "core/base/framing.hpp"
#include "core/protocol/client_protocol.hpp"
#include "transport/door/privileged_process.hpp"
#include "transport/leader_link.hpp"

namespace drover {

/// The door is the daemon through which a host's users reach the server. It asks the kernel which
/// user is on each local connection, and relays their calls under that name, so users need no keys.
///
/// It greets clients only while it is connected to the server, and disconnects them when it loses
/// the server. A client sends its unanswered calls again after each greeting, and so needs no timer
/// to notice a restart.
///
/// Everything that it holds for a user is bounded: connections, half-received calls, calls that are
/// not yet sent on, and replies that are not yet read.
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
    /// Whether it has already waited for a job, or has submitted one. Its next wait is then allowed
    /// even if the door is nearly full.
    bool may_wait = false;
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
  /// Disconnects clients that leave too many replies unread.
  void drop_slow_readers();
  void disconnect(ConnectionId id);

  ClusterFolder folder_;
  HostSettings host_;
  PrivilegedProcess privileged_;
  zmq::context_t context_;
  zmq::socket_t clients_;
  LeaderLink server_;
  /// Present while the door is connected to the server.
  std::optional<Greeting> greeting_;
  std::map<ConnectionId, Connection> connections_;
  /// Connections to which a send has failed. They are closed at the end of the turn of the loop.
  std::vector<ConnectionId> unreachable_;
  std::map<uid_t, User> users_;
};

}  // namespace drover
