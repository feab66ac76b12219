#pragma once

#include <optional>
#include <vector>

#include "client/connection/client.hpp"
#include "client/streams/protocol.hpp"

namespace drover::cli {

/// A helper's end of the relay: it takes questions one after another, and responds in any order.
class RelayListener {
 public:
  RelayListener(Client& client, Listen listen) : client_(&client), listen_(listen) {}

  /// A question that Client::wait() has brought. Call it before each wait, until it has no more.
  Result<std::optional<Relayed>> next();
  void respond(const RequestKey& ticket, const HelperReply& reply);
  /// Whether every response has reached the server.
  [[nodiscard]] bool is_flushed() const { return responses_.empty(); }

 private:
  Client* client_;
  Listen listen_;
  std::optional<CallTag> listening_;
  std::vector<CallTag> responses_;
};

/// For a part of a running job, which waits out any absence of the server or the door.
Result<Client> connect_from_job();
/// The attempt that this process is a part of.
Result<AttemptId> own_attempt();

/// Time that passes while the server is there. Its absence is nobody's fault at either end.
class ConnectedTime {
 public:
  explicit ConnectedTime(const Client& client) : client_(&client) {}

  /// Since the last restart(). Ask at least every kPollInterval.
  Duration elapsed();
  void restart();

  static constexpr Duration kPollInterval{250};

 private:
  const Client* client_;
  os::SteadyTime last_poll_ = os::steady_now();
  Duration elapsed_{};
};

}  // namespace drover::cli
