#include "agent/desktop/owner_watch.hpp"

#include "agent/node/agent_log.hpp"
#include "agent/node/link.hpp"

namespace drover {
namespace {

constexpr Duration kBetweenLooks{500};

Duration since_sunday() {
  const std::tm calendar = os::local_calendar(os::now());
  return std::chrono::days(calendar.tm_wday) + std::chrono::hours(calendar.tm_hour) +
         std::chrono::minutes(calendar.tm_min);
}

}  // namespace

void Host::pass_on(const FromSupervisor& news, Agent& agent) {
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

OwnerWatch::OwnerWatch(const std::optional<DesktopRules>& rules) {
  if (rules) {
    courtesy_.emplace(*rules, os::since_boot());
    senses_ = Senses::open(*rules);
    checkpoint_time_ = rules->checkpoint_time;
    due_ = os::steady_now();
  }
}

os::SteadyTime OwnerWatch::advance(Agent& agent, Host& host) {
  if (!courtesy_ || os::steady_now() < due_) {
    return due_;
  }
  const OwnerPresence owner = courtesy_->judge(
      {os::since_boot(), senses_->has_had_input(), senses_->others_cpu(), since_sunday()});
  if (std::exchange(told_, owner) != owner) {
    host.make_way({owner, checkpoint_time_});
    agent.on_owner(owner);
  }
  return due_ = os::steady_now() + kBetweenLooks;
}

void OwnerWatch::end(AgentLink& link, Host& host) const {
  if (courtesy_) {
    host.make_way({OwnerPresence::present});
    link.agent().on_owner(OwnerPresence::present);
    link.take_leave();
  }
}

}  // namespace drover
