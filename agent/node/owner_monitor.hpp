#pragma once

#include <memory>
#include <optional>

#include "agent/desktop/activity_probe.hpp"
#include "agent/desktop/idle_policy.hpp"
#include "agent/node/agent.hpp"
#include "agent/node/slot_executor.hpp"
#include "os/host.hpp"

namespace drover {

class AgentLink;

/// Checks whether a desktop's owner is there, and tells the jobs and the server. It works without a
/// server too. On a node that is not a desktop it does nothing.
class OwnerMonitor {
 public:
  explicit OwnerMonitor(const std::optional<DesktopRules>& rules);

  /// Returns when to call again.
  os::SteadyTime advance(Agent& agent, SlotExecutor& executor);
  /// Call it when the agent stops. Nothing will watch for the owner, so the jobs are suspended
  /// until the next agent starts.
  void end(AgentLink& link, SlotExecutor& executor) const;

 private:
  std::optional<IdlePolicy> policy_;
  std::unique_ptr<ActivityProbe> probe_;
  Duration checkpoint_time_{};
  std::optional<OwnerPresence> announced_;
  os::SteadyTime due_ = os::SteadyTime::max();
};

}  // namespace drover
