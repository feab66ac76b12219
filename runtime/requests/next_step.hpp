#pragma once

#include <functional>
#include <string>
#include <utility>
#include <variant>

#include "config/server/config.hpp"
#include "core/protocol/messages/outbox.hpp"

namespace drover {

struct ToJob {
  JobNumber job{};
  JobMessage message;
};

struct ToQueue {
  std::string queue;
  QueueMessage message;
};

/// A new configuration that has passed its checks, and that the server is to put in force.
struct Reconfiguration {
  ServerConfig config;
  Receipt receipt;
};

/// Where a request goes once it has been checked or answered.
using NextStep = std::variant<GatewayMessage, ToQueue, ToJob, NodeCommand, PlannerMessage,
                              JournalMessage, Reconfiguration>;

/// Sends the step to its actor. No one actor owns the configuration, so a new one goes to
/// `reconfigure`.
void take_step(NextStep step, Outbox& out, const std::function<void(Reconfiguration)>& reconfigure);

}  // namespace drover
