#pragma once

#include <memory>

#include "agent/desktop/courtesy.hpp"
#include "agent/node/agent.hpp"
#include "agent/slot/assignment.hpp"
#include "os/host.hpp"

namespace drover {

class AgentLink;

/// How one system notices a desktop's owner.
class Senses {
 public:
  static std::unique_ptr<Senses> open(const DesktopRules& rules);
  virtual ~Senses() = default;

  /// From a keyboard, a mouse or a terminal, since the last call.
  virtual bool has_had_input() = 0;
  /// Of all that runs above the priority of jobs, from any fixed moment on.
  virtual Duration others_cpu() = 0;
};

/// An Executor whose attempts run under supervisors, and can be set aside for a desktop's owner.
class Host : public Executor {
 public:
  virtual void make_way(const OwnerNews& news) = 0;
  virtual void tell(const AttemptId& attempt, const ToSupervisor& message) = 0;

  /// Gives the agent a supervisor's news, and the log what belongs there.
  void pass_on(const FromSupervisor& news, Agent& agent);
};

/// Keeps a desktop's jobs out of its owner's way, with or without a server. On any other node it
/// does nothing.
class OwnerWatch {
 public:
  explicit OwnerWatch(const std::optional<DesktopRules>& rules);

  /// Returns when to call again.
  os::SteadyTime advance(Agent& agent, Host& host);
  /// Nobody will be watching, so the jobs are suspended until the next agent is.
  void end(AgentLink& link, Host& host) const;

 private:
  std::optional<Courtesy> courtesy_;
  std::unique_ptr<Senses> senses_;
  Duration checkpoint_time_{};
  std::optional<OwnerPresence> told_;
  os::SteadyTime due_ = os::SteadyTime::max();
};

}  // namespace drover
