#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/connection/client.hpp"
#include "client/streams/protocol.hpp"

namespace drover::frontend {

/// A helper's end of the relay, by which the server passes requests from clients to helpers. It
/// takes the requests one at a time, and may respond to them in any order.
class RelayListener {
 public:
  RelayListener(Client& client, Listen listen) : client_(&client), listen_(listen) {}

  /// Returns a request that Client::wait() has received. Before each wait, call it until it returns
  /// nothing.
  Result<std::optional<Relayed>> next();
  void respond(const RequestKey& ticket, const HelperReply& reply);
  /// For a helper that has replies of its own.
  void respond_with(const RequestKey& ticket, std::string body);
  /// Whether every response has reached the server.
  [[nodiscard]] bool is_flushed() const { return responses_.empty(); }

 private:
  Client* client_;
  Listen listen_;
  std::optional<CallTag> listening_;
  std::vector<CallTag> responses_;
};

}  // namespace drover::frontend
