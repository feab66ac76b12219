#pragma once

#include <memory>

#include "agent/desktop/idle_policy.hpp"
#include "agent/node/agent.hpp"
#include "agent/slot/assignment.hpp"
#include "os/host.hpp"

namespace drover {

class AgentLink;

/// How one system notices a desktop's owner.
class ActivityProbe {
 public:
  static std::unique_ptr<ActivityProbe> open(const DesktopRules& rules);
  virtual ~ActivityProbe() = default;

  /// From a keyboard, a mouse or a terminal, since the last call.
  virtual bool has_had_input() = 0;
  /// Of all that runs above the priority of jobs, from any fixed moment on.
  virtual Duration others_cpu() = 0;
};

/// An Executor whose attempts run under supervisors, and can be set aside for a desktop's owner.
class SlotExecutor : public Executor {
 public:
  virtual void announce_owner(const OwnerUpdate& news) = 0;
  virtual void tell(const AttemptId& attempt, const ToSupervisor& message) = 0;

  /// Gives the agent a supervisor's news, and the log what belongs there.
  void pass_on(const FromSupervisor& news, Agent& agent);
};

/// Keeps a desktop's jobs out of its owner's way, with or without a server. On any other node it
/// does nothing.
class OwnerMonitor {
 public:
  explicit OwnerMonitor(const std::optional<DesktopRules>& rules);

  /// Returns when to call again.
  os::SteadyTime advance(Agent& agent, SlotExecutor& executor);
  /// Nobody will be watching, so the jobs are suspended until the next agent is.
  void end(AgentLink& link, SlotExecutor& executor) const;

 private:
  std::optional<IdlePolicy> policy_;
  std::unique_ptr<ActivityProbe> probe_;
  Duration checkpoint_time_{};
  std::optional<OwnerPresence> announced_;
  os::SteadyTime due_ = os::SteadyTime::max();
};

}  // namespace drover
