#include "runtime/requests/next_step.hpp"

namespace drover {

void take_step(NextStep step, Outbox& out,
               const std::function<void(Reconfiguration)>& reconfigure) {
  std::visit(Overloaded{[&](const GatewayMessage& message) { out.to_gateway(message); },
                        [&](const ToQueue& to) { out.to_queue(to.queue, to.message); },
                        [&](const ToJob& to) { out.to_job(to.job, to.message); },
                        [&](const NodeCommand& command) {
                          out.to_node(command.request.node, command, kAtOnce);
                        },
                        [&](const PlannerMessage& message) { out.to_planner(message, kAtOnce); },
                        [&](const JournalMessage& message) { out.to_journal(message, kAtOnce); },
                        [&](Reconfiguration& change) { reconfigure(std::move(change)); }},
             step);
}

}  // namespace drover
