#pragma once

#include <vector>

#include "core/protocol/messages/outbox.hpp"

namespace drover {

/// The messages that must not be sent before the open batch is synced, either because they promise
/// something to a client or a node, or because their receivers read the store.
struct DeferredMessages {
  Demands demands;                 ///< Of new jobs that could start.
  std::vector<JobNumber> altered;  ///< Jobs that have a new definition.
  std::vector<NewStartTime> start_times;
  bool has_notices = false;
  std::vector<GatewayMessage> to_gateway;
  WaitingJobs waiting;  ///< New jobs that wait, and jobs that have new dependencies.
  CommittedEvents committed;
  JobsRevived revived;
  std::vector<Passivate> passivations;

  void send(Outbox& out) &&;
};

}  // namespace drover
