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

}  // namespace drover::cli
