#include "agent/node/owner_monitor.hpp"

#include "agent/node/agent_log.hpp"
#include "agent/node/link.hpp"

namespace drover {
namespace {

constexpr Duration kCheckInterval{500};

Duration since_sunday() {
  const std::tm calendar = os::local_calendar(os::now());
  return std::chrono::days(calendar.tm_wday) + std::chrono::hours(calendar.tm_hour) +
         std::chrono::minutes(calendar.tm_min);
}

}  // namespace

void SlotExecutor::pass_on(const FromSupervisor& news, Agent& agent) {
  if (const auto* result = std::get_if<AttemptResult>(&news)) {
    agent.on_result(*result);
    log_result(*result);
  } else if (const auto* sample = std::get_if<UsageSample>(&news)) {
    for (const MemoryShortage& shortage : agent.on_sample(*sample)) {
      tell(shortage.attempt, shortage);
    }
  } else {
    agent.on_ready(std::get<AttemptReady>(news).attempt);
  }
}

OwnerMonitor::OwnerMonitor(const std::optional<DesktopRules>& rules) {
  if (rules) {
    policy_.emplace(*rules, os::since_boot());
    probe_ = ActivityProbe::open(*rules);
    checkpoint_time_ = rules->checkpoint_time;
    due_ = os::steady_now();
  }
}

os::SteadyTime OwnerMonitor::advance(Agent& agent, SlotExecutor& executor) {
  if (!policy_ || os::steady_now() < due_) {
    return due_;
  }
  const OwnerPresence owner = policy_->decide(
      {os::since_boot(), probe_->has_had_input(), probe_->others_cpu(), since_sunday()});
  if (std::exchange(announced_, owner) != owner) {
    executor.announce_owner({owner, checkpoint_time_});
    agent.on_owner(owner);
  }
  return due_ = os::steady_now() + kCheckInterval;
}

void OwnerMonitor::end(AgentLink& link, SlotExecutor& executor) const {
  if (policy_) {
    executor.announce_owner({OwnerPresence::present});
    link.agent().on_owner(OwnerPresence::present);
    link.flush();
  }
}

}  // namespace drover
