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
