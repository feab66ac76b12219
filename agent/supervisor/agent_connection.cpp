#include "agent/supervisor/agent_connection.hpp"

#include <variant>

namespace drover {

void AgentConnection::begin(Assignment assignment) {
  assignment_ = std::move(assignment);
  preemption_ = {};
  is_owner_present_ = false;
  vacating_.reset();
  signals_.clear();
  shortage_.reset();
  stop_.reset();
}

void AgentConnection::obey(const ToSupervisor& message) {
  // An assignment goes to begin(), and the agent sends none while an attempt runs.
  std::visit(
      Overloaded{[](const Assignment& /*next*/) {}, [this](const auto& order) { on(order); }},
      message);
}

void AgentConnection::on(const SignalOrder& order) {
  if (is_own(order.attempt)) {
    signals_.push_back(order);
  }
}

void AgentConnection::on(const MemoryShortage& shortage) {
  if (is_own(shortage.attempt)) {
    shortage_ = shortage;
  }
}

void AgentConnection::on(const StopOrder& order) {
  if (is_own(order.attempt) && !is_superseded()) {
    stop_ = order;
  }
}

void AgentConnection::on(const PreemptionUpdate& change) {
  if (!is_own(change.order.attempt)) {
    return;
  }
  SlotRecord& record = assignment_.record;
  preemption_ = change.order.preemption;
  assignment_.order.node_role.time_limit = change.order.time_limit;
  record.is_suspended = preemption_.is_suspended;
  record.devices.cpus = change.cpus.empty() ? record.devices.cpus : change.cpus;
}

void AgentConnection::on(const OwnerUpdate& update) {
  is_owner_present_ = suspends_jobs(update.owner);
  if (update.owner == OwnerPresence::staying) {
    const bool can_save = assignment_.order.checkpoint || assignment_.context.rules.checkpoint;
    vacating_ = {.eviction = Eviction::checkpoint,
                 .grace = can_save ? update.checkpoint_time : assignment_.order.grace,
                 .beneficiary = "the owner of " + assignment_.context.node};
  }
}

bool AgentConnection::must_freeze() const {
  const std::optional<Uptime>& lease_end = assignment_.lease.end;
  return ((preemption_.is_suspended || is_owner_present_) && !stop_ && !vacating_ && !shortage_) ||
         (assignment_.order.is_rerunnable && lease_end && os::since_boot() >= *lease_end);
}

}  // namespace drover
