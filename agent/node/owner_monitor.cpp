#include "agent/node/owner_monitor.hpp"

#include <utility>

#include "agent/node/link.hpp"
#include "os/calendar.hpp"

namespace drover {
namespace {

constexpr Duration kCheckInterval{500};

Duration since_sunday() {
  const auto [date, time_of_day] = os::local_calendar(os::now());
  return (std::chrono::weekday(std::chrono::local_days(date)) - std::chrono::Sunday) +
         std::chrono::floor<std::chrono::minutes>(time_of_day);
}

}  // namespace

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
