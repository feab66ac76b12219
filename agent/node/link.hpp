#pragma once

#include "agent/node/agent.hpp"
#include "transport/uplink.hpp"

namespace drover {

/// An Agent joined to the server.
class AgentLink {
 public:
  AgentLink(zmq::context_t& zmq_context, const std::string& endpoint,
            const ConnectionKeys& connection_keys, AgentHello identity, Executor& executor);

  /// Handles all that has arrived. Call it when a poll item is ready.
  Result<> receive();
  /// Sends any news that a heartbeat carries, and waits briefly until the server has it.
  void flush();

  /// When receive() is due even if no poll item is ready.
  [[nodiscard]] os::SteadyTime deadline() const { return uplink_.deadline(); }
  Agent& agent() { return agent_; }
  std::array<zmq::pollitem_t, 2> poll_items() { return uplink_.poll_items(); }

 private:
  Uplink uplink_;
  Agent agent_;
};

}  // namespace drover
