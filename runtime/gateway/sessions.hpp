#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "runtime/auth/keyring.hpp"
#include "transport/listener.hpp"

namespace drover {

/// One of the server's listening sockets, with a session for each connection that has said hello on
/// it.
class Sessions {
 public:
  struct Session {
    SessionId id{};
    std::string peer;
    std::string key;
    std::string host;
    int descriptor = 0;
  };
  using OnEnd = std::function<void(const Session&)>;

  Sessions(zmq::context_t& context, KeyAuthenticator& check, Port port, OnEnd on_end);

  zmq::socket_t& socket() { return socket_; }
  zmq::pollitem_t disconnections() { return monitor_.poll_item(); }

  /// The session of the connection that the message came by, or null if it has none.
  const Session* find(Envelope& envelope);
  /// Starts a session. The host's earlier connection is sent `replaced_message` and loses its
  /// session. Without that message, this is one program's direct connection, of which a host may
  /// have many.
  const Session& begin(Envelope& envelope, const std::string& host,
                       std::optional<std::string> replaced_message);
  /// Does nothing if the session has ended.
  void send(SessionId id, std::string_view bytes);
  /// Answers a connection's question about the leader, and keeps it for announce().
  void answer_who_leads(Envelope& envelope, std::string_view announcement);
  /// Sends a new announcement to all that have asked.
  void announce(std::string_view announcement);
  [[nodiscard]] bool has_host(const std::string& host) const { return by_host_.contains(host); }
  void notice_disconnections();
  void cut_off_revoked(const Keyring& keys);

 private:
  void end(SessionId id);

  Port port_;
  OnEnd on_end_;
  zmq::socket_t socket_;
  SocketMonitor monitor_;
  uint64_t last_session_ = 0;
  std::unordered_map<SessionId, Session> sessions_;
  std::unordered_map<std::string, SessionId> by_peer_;
  std::unordered_map<std::string, SessionId> by_host_;
  std::unordered_map<int, SessionId> by_descriptor_;
  std::unordered_map<int, std::string> askers_by_descriptor_;
};

}  // namespace drover
