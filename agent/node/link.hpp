#pragma once

#include "agent/node/agent.hpp"
#include "transport/uplink.hpp"

namespace drover {

/// Connects an Agent to the server, and carries its messages in both directions.
class AgentLink {
 public:
  AgentLink(zmq::context_t& zmq_context, const std::string& endpoint,
            const ConnectionKeys& connection_keys, AgentHello identity, Executor& executor);

  /// Handles all messages that have arrived. Call it when a poll item is ready.
  Result<> receive();
  /// Sends a heartbeat if one is due, and waits briefly for the server to answer it.
  void flush();

  /// When receive() must be called even if no poll item is ready.
  [[nodiscard]] os::SteadyTime deadline() const { return uplink_.deadline(); }
  Agent& agent() { return agent_; }
  std::array<zmq::pollitem_t, 2> poll_items() { return uplink_.poll_items(); }

 private:
  Uplink uplink_;
  Agent agent_;
};

}  // namespace drover
