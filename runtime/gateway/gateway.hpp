#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "config/server/config.hpp"
#include "runtime/gateway/call_router.hpp"
#include "runtime/gateway/sessions.hpp"
#include "transport/listener.hpp"

namespace drover {

/// The server's sockets, served by one thread. Doors and agents have a socket each, so that a flood
/// of requests never hides a heartbeat.
class Gateway {
 public:
  /// Where the gateway sends what it does not serve itself.
  struct Routes {
    std::function<void(ClientRequest)> to_request_lane;
    std::function<void(const std::string& node, const NodeMessage&)> to_node;
    std::function<void(const AuditEntry&)> to_audit_log;
    /// Reads from the store which id the user had on the host when it last named them.
    std::function<std::optional<UserId>(const std::string& user, const std::string& host)>
        known_uid;
    std::function<void(PoolOrder)> to_pool;
  };
  struct Stopped {};
  struct TimeIsUp {};
  struct KeyChanged {};
  using Ending = std::variant<Stopped, TimeIsUp, StoreFailed, KeyChanged>;

  Gateway(ClusterFolder folder, const ServerConfig& config, std::optional<ServerAddress> address,
          const KeyPair& own_key, Keyring& keys, Welcome welcome);

  /// Opens the sockets. Connections then wait until run() is called, by which time the routes must
  /// be set. It fails if the server may not open enough files for its hosts.
  Result<> listen(std::initializer_list<Port> ports);
  void route(Routes routes) { routes_ = std::move(routes); }
  /// Serves until `stop` is readable, the deadline comes, or the store fails.
  Ending run(int stop, os::SteadyTime deadline);

  /// Puts a message in the gateway's mailbox. It is safe to call from any thread.
  void post(const GatewayMessage& message);

 private:
  std::optional<StoreFailed> read_mailbox();
  void deliver_some();
  Result<> on_door(Envelope& envelope);
  Result<> admit_door(Envelope& envelope, const DoorHello& hello);
  void on_door_message(const std::string& door, RelayedCall call);
  void on_door_message(const std::string& door, const ClientLeft& left);
  void on_door_message(const std::string& door, const HelperFailed& failure);
  void on_door_message(const std::string& door, UserGroups answer);
  Result<> on_agent(Envelope& envelope);
  Result<> admit_agent(Envelope& envelope, const HostKeys& host, AgentHello hello);
  Result<> enrol(Envelope& envelope, const Enrol& request);
  [[nodiscard]] Result<> check_is_gone(const std::string& node);
  void pass_on(PoolOrder order);
  [[nodiscard]] Result<ServerFiles> files_for_standby() const;
  [[nodiscard]] std::string make_announcement() const;
  void on_keys_changed();
  void pass_on();

  ClusterFolder folder_;
  std::optional<ServerAddress> address_;  ///< This is absent in a personal cluster.
  std::optional<ServerAddress> pilot_address_;
  os::SteadyTime started_ = os::steady_now();
  std::map<std::string, os::SteadyTime> left_at_;  ///< When each agent last lost its connection.
  /// After a rotation, it goes on until then, so that the answer gets out.
  os::SteadyTime ends_at_ = os::SteadyTime::max();
  Keyring* keys_;
  Welcome welcome_;
  std::string announcement_;
  Routes routes_;
  CallRouter router_;
  /// Each socket has I/O threads of its own, so that requests cannot delay heartbeats there either.
  zmq::context_t context_;
  KeyAuthenticator key_check_;
  Sessions doors_;
  Sessions agents_;

  std::mutex mailbox_mutex_;
  std::vector<GatewayMessage> mailbox_;
  os::Fd mail_event_;
  /// Messages for agents. One sync can release thousands, so they are sent a few at a time, and
  /// clients are served in between.
  std::deque<AgentDelivery> deliveries_;
};

}  // namespace drover
