#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/connection/client.hpp"
#include "client/streams/protocol.hpp"

namespace drover::frontend {

/// A helper's end of the relay, by which the server passes requests from clients to helpers. It
/// may respond to the requests in any order.
class RelayListener {
 public:
  /// The server may pass on `depth` requests before the helper has taken the first.
  RelayListener(Client& client, Listen listen, size_t depth = 1)
      : client_(&client), listen_(listen), depth_(depth) {}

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
  size_t depth_;
  std::vector<CallTag> listening_;
  std::vector<CallTag> responses_;
};

}  // namespace drover::frontend
