#pragma once

#include "agent/agent.hpp"
#include "transport/uplink.hpp"

namespace drover {

/// An Agent joined to the server.
class AgentLink {
 public:
  AgentLink(zmq::context_t& context, ClusterFolder folder, const Credentials& credentials,
            AgentHello identity, Executor& executor);

  /// Handles all that has arrived. Call it when a poll item is ready.
  Result<> receive();

  Agent& agent() { return agent_; }
  std::array<zmq::pollitem_t, 2> poll_items() { return uplink_.poll_items(); }

 private:
  ClusterFolder folder_;
  Uplink uplink_;
  Agent agent_;
};

}  // namespace drover
