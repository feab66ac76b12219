#pragma once

#include "agent/node/agent.hpp"
#include "transport/leader_link.hpp"

namespace drover {

/// Connects an Agent to the server, and carries its messages in both directions.
class AgentLink {
 public:
  AgentLink(zmq::context_t& zmq_context, KnownServers servers,
            const ConnectionKeys& connection_keys, AgentHello identity, Executor& executor);

  /// Handles all messages that have arrived. Call it when a poll item is ready.
  Result<> receive();
  /// Sends a heartbeat if one is due, and waits briefly for the server to answer it.
  void flush();

  /// Waits until receive() has something to do, one of `others` is ready, or `latest` comes.
  void wait(std::span<zmq::pollitem_t> others, os::SteadyTime latest) {
    uplink_.wait(others, latest);
  }
  Agent& agent() { return agent_; }
  std::vector<zmq::pollitem_t> poll_items() { return uplink_.poll_items(); }

 private:
  LeaderLink uplink_;
  Agent agent_;
};

}  // namespace drover
