#include "agent/supervisor/agent_connection.hpp"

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
  const AttemptId& own = assignment_.order.attempt;
  if (const auto* lease = std::get_if<Lease>(&message)) {
    assignment_.lease = *lease;
  } else if (const auto* update = std::get_if<OwnerUpdate>(&message)) {
    adopt(*update);
  } else if (const auto* change = std::get_if<PreemptionUpdate>(&message);
             change != nullptr && change->order.attempt == own) {
    adopt(*change);
  } else if (const auto* order = std::get_if<SignalOrder>(&message);
             order != nullptr && order->attempt == own) {
    signals_.push_back(*order);
  } else if (const auto* shortage = std::get_if<MemoryShortage>(&message);
             shortage != nullptr && shortage->attempt == own) {
    shortage_ = *shortage;
  } else if (const auto* stop = std::get_if<StopOrder>(&message);
             stop != nullptr && stop->attempt == own && !is_superseded()) {
    stop_ = *stop;
  }
}

void AgentConnection::adopt(const PreemptionUpdate& change) {
  SlotRecord& record = assignment_.record;
  preemption_ = change.order.preemption;
  assignment_.order.node_role.time_limit = change.order.time_limit;
  record.is_suspended = preemption_.is_suspended;
  record.devices.cpus = change.cpus.empty() ? record.devices.cpus : change.cpus;
}

void AgentConnection::adopt(const OwnerUpdate& update) {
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
