#pragma once

#include <functional>
#include <map>
#include <optional>

#include "core/agent_protocol.hpp"

namespace drover {

/// Runs attempts on one kind of system. Results come back through Agent::on_result.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Keeps the cluster's id and epoch for the next start of the agent.
  virtual void remember(const Welcome& welcome) = 0;
  virtual void launch(LaunchOrder order) = 0;
  virtual void stop(const StopOrder& order) = 0;
  /// The attempt's result is safe with the server.
  virtual void forget(const AttemptId& attempt) = 0;
};

/// A node's side of the protocol. It starts each attempt at most once, and holds each result until
/// the server acknowledges it. It does no I/O.
class Agent {
 public:
  using Send = std::function<void(const FromAgent&)>;

  /// `identity` lists the attempts that the executor took over from an earlier agent.
  Agent(AgentHello identity, Executor& executor, Send send);

  void on_connected();
  void on_disconnected() { is_welcome_ = false; }
  /// An error means that this agent cannot work with this server.
  Result<> on_message(ToAgent message);
  void on_result(const AttemptResult& result);
  void on_heartbeat_due();

 private:
  Result<> on_welcome(const Welcome& welcome);
  void on_launch(LaunchOrder order);

  AgentHello identity_;
  Executor* executor_;
  Send send_;
  std::map<AttemptId, std::optional<AttemptResult>> attempts_;
  bool is_welcome_ = false;
};

}  // namespace drover
