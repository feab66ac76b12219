#pragma once

#include <utility>
#include <vector>

#include "config/server/config.hpp"
#include "runtime/queries/query_handler.hpp"
#include "runtime/requests/next_step.hpp"
#include "storage/store.hpp"

namespace drover {

/// Serves clients' requests away from the scheduling actors: it answers queries from a snapshot,
/// and checks changes before they go on. It has no state of its own, so the lanes' threads can
/// share it.
class RequestHandler {
 public:
  RequestHandler(const Store& store, const LiveConfig& config, ServerStatus server)
      : store_(&store), config_(&config), server_(std::move(server)) {}

  /// Returns the messages to send, in order. If the store is read-only, that is always one message
  /// for the gateway.
  [[nodiscard]] std::vector<NextStep> serve(ClientRequest request, Time now) const;

 private:
  [[nodiscard]] Result<> add_steps(ClientRequest call, Time now,
                                   std::vector<NextStep>& steps) const;

  const Store* store_;
  const LiveConfig* config_;
  ServerStatus server_;
};

}  // namespace drover
