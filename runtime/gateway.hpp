#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/switchboard.hpp"
#include "transport/listener.hpp"

namespace drover {

/// The server's sockets, served by one thread. Doors and agents have a socket each, so that a flood
/// of requests never hides a heartbeat.
class Gateway {
 public:
  struct Routes {
    std::function<void(Inquiry)> to_desk;
    /// Empty: agents are not let in.
    std::function<void(const std::string& node, const NodeMessage&)> to_node;
  };
  struct Stopped {};
  struct TimeIsUp {};
  using Ending = std::variant<Stopped, TimeIsUp, StoreFailed>;

  Gateway(ClusterFolder folder, ServerKeys keys, Welcome welcome);

  Result<> listen(Routes routes);
  /// Serves until `stop` is readable, the deadline comes, or the store fails.
  Ending run(int stop, os::SteadyTime deadline);

  /// The gateway's mailbox. Safe from any thread.
  void post(const GatewayMessage& message);

 private:
  struct Session {
    std::string peer;
    std::string node;
    int descriptor = 0;
  };

  std::optional<StoreFailed> read_mailbox();
  void on_door(const Envelope& envelope);
  void on_agent(Envelope envelope);
  Result<> admit_agent(Envelope& envelope, AgentHello hello);
  void deliver(const Delivery& delivery);
  void notice_disconnections();
  void end_session(SessionId id);

  ClusterFolder folder_;
  Welcome welcome_;
  Routes routes_;
  zmq::context_t context_;
  KeyCheck key_check_;
  zmq::socket_t doors_;
  zmq::socket_t agents_;
  Monitor agent_monitor_;

  Switchboard switchboard_{{}};
  std::set<std::string> welcomed_doors_;
  uint64_t last_session_ = 0;
  std::unordered_map<SessionId, Session> sessions_;
  std::unordered_map<std::string, SessionId> session_by_peer_;
  std::unordered_map<std::string, SessionId> session_by_node_;
  std::unordered_map<int, SessionId> session_by_descriptor_;

  std::mutex mailbox_mutex_;
  std::vector<Packed<GatewayMessage>> mailbox_;
  os::Fd mail_bell_;
};

}  // namespace drover
