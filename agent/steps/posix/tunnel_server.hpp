#pragma once

#include <poll.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "agent/helpers/relay_listener.hpp"
#include "agent/slot/step_orders.hpp"
#include "agent/steps/posix/tunnel.hpp"
#include "transport/sockets.hpp"

namespace drover::steps {

/// The first node's end of every tunnel, to the job's other nodes and to clients on other hosts. It
/// opens a socket for direct calls only once somebody has called through the server.
class TunnelServer {
 public:
  explicit TunnelServer(const StepManagerSetup& setup) : setup_(&setup) {}
  TunnelServer(const TunnelServer&) = delete;
  TunnelServer& operator=(const TunnelServer&) = delete;
  ~TunnelServer() = default;

  /// Serves the tunnels, and returns once something has happened to them or to `others`.
  void wait(std::vector<pollfd> others, os::SteadyTime deadline);
  /// Drops the clients that have been silent for too long. `elapsed` is the time since the last
  /// call.
  void on_time(Duration elapsed);
  [[nodiscard]] bool has_clients() const;
  /// Whether a client on another host is still connected to a step.
  [[nodiscard]] bool has_client_links() const;

  /// Connects the socket to a new runner on that node. If the node cannot be reached, it closes it.
  void connect_to(const std::string& node, os::Fd socket);
  /// Returns a socket for each new client.
  std::vector<os::Fd> take_opened() { return std::exchange(opened_, {}); }

 private:
  /// The relay's ticket, or the id of a direct connection.
  using ReplyTo = std::variant<RequestKey, std::string>;
  struct WaitingCall {
    ReplyTo from;
    uint64_t serial = 0;
  };
  struct Session {
    std::string node;
    Tunnel tunnel{true};
    Poller::Interest interest = 0;
    std::optional<WaitingCall> pull;
    Duration silence{};
  };
  /// A node whose step manager has been asked to call.
  struct AwaitedNode {
    std::optional<CallTag> waking;
    std::vector<os::Fd> sockets;
  };

  Result<> serve_relay();
  void serve();
  void on_call(const ReplyTo& from, std::string_view bytes);
  Session& open_session(const TunnelCall& call);
  void close_session(frontend::SessionKey key);
  void answer_pull(Session& session);
  void reply(const ReplyTo& to, const TunnelReply& reply);
  void listen_directly();

  const StepManagerSetup* setup_;
  std::optional<Client> client_;
  std::optional<frontend::RelayListener> listener_;
  os::SteadyTime connect_at_;
  std::optional<zmq::context_t> context_;
  zmq::socket_t direct_;
  std::string endpoint_;
  std::string key_;
  Poller poller_;
  std::map<frontend::SessionKey, Session> sessions_;
  std::vector<frontend::SessionKey> keys_;  ///< The poller's key is a position in this.
  std::set<frontend::SessionKey> closed_;
  std::map<std::string, frontend::SessionKey> session_by_node_;
  std::map<std::string, AwaitedNode> awaited_;
  std::vector<os::Fd> opened_;
};

}  // namespace drover::steps
