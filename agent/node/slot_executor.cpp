#include "agent/node/slot_executor.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <utility>
#include <variant>

#include "agent/node/agent_log.hpp"
#include "transport/crypto.hpp"

namespace drover {

SlotExecutor::SlotExecutor(os::Path spool, NodeIdentity identity, NodeContext context,
                           DevicePool devices)
    : spool_path_(std::move(spool)),
      identity_(std::move(identity)),
      context_(std::move(context)),
      own_rules_(context_.rules.node),
      devices_(std::move(devices)) {}

void SlotExecutor::adopt_rules(const NodeRules& central) {
  context_.rules.node = central;
  context_.rules.node.override_by(own_rules_);
}

void SlotExecutor::remember(const Welcome& welcome) {
  context_.server = welcome.server;
  context_.node_settings = welcome.node_settings;
  identity_.cluster = welcome.cluster;
  identity_.epoch = welcome.epoch;
  if (const Result<> saved = identity_.save(spool_path_); !saved) {
    spdlog::warn("{}", saved.error().message);
  }
}

void SlotExecutor::launch(LaunchOrder order) {
  const AttemptId attempt = order.attempt;
  if (const Result<> assigned = assign(std::move(order)); !assigned) {
    reports_.emplace_back(
        AttemptResult{attempt, {.reason = Reason::node_fault, .detail = assigned.error().message}});
  }
}

Result<> SlotExecutor::assign(LaunchOrder order) {
  order.command.nice = context_.is_desktop ? kDesktopNice : order.command.nice;
  SlotRecord record{.attempt = order.attempt,
                    .incarnation = identity_.incarnation,
                    .mark = fmt::format("{:016x}", random_bits()),
                    .owner = order.owner,
                    .resources = order.node_role.own().resources};
  DROVER_TRY(record.devices, devices_.choose(record.resources));
  const SlotNumber number = idle_.empty() ? slots_.size() : *idle_.begin();
  // The slot is taken first, because start() may already have a result to report.
  const auto [attempt, owner, resources] = occupy(number, record);
  if (Result<> started = start(number, {std::move(record), std::move(order), context_, lease_});
      !started) {
    end_run(number);
    vacate(attempt);
    return started;
  }
  log_start(attempt, owner, resources);
  return {};
}

HostedAttempt SlotExecutor::occupy(SlotNumber number, const SlotRecord& record) {
  while (slots_.size() <= number) {
    idle_.insert(slots_.size());
    slots_.emplace_back();
  }
  idle_.erase(number);
  slot_by_attempt_[record.attempt] = number;
  Slot& slot = slots_[number] = {.running = record.attempt};
  if (!record.result) {
    slot.devices = record.devices;
    slot.cores = record.resources.cores;
    slot.has_lent_cpus = record.is_suspended;
    if (slot.has_lent_cpus) {
      slot.devices.cpus.clear();
    }
    devices_.hold(slot.devices);
  }
  return {record.attempt, record.owner, record.resources};
}

void SlotExecutor::end_run(SlotNumber number) {
  devices_.give_back(std::exchange(slots_[number], {}).devices);
}

void SlotExecutor::vacate(const AttemptId& attempt) {
  idle_.insert(slot_by_attempt_.extract(attempt).mapped());
}

void SlotExecutor::forget(const AttemptId& attempt) {
  if (const auto found = slot_by_attempt_.find(attempt); found != slot_by_attempt_.end()) {
    erase(found->second);
    vacate(attempt);
  }
}

void SlotExecutor::preempt(const PreemptOrder& order) {
  const std::optional<SlotNumber> number = slot_running(order.attempt);
  if (!number) {
    return;
  }
  Slot& slot = slots_[*number];
  const bool is_suspended = order.preemption.is_suspended;
  if (const bool was_suspended = std::exchange(slot.has_lent_cpus, is_suspended);
      is_suspended && !was_suspended) {
    devices_.give_back({std::exchange(slot.devices.cpus, {})});
  } else if (!is_suspended && was_suspended) {
    // Too few may be free, for instance while a cancelled job is still exiting. The list is then
    // empty, and the job stays on its old processors.
    slot.devices.cpus = devices_.choose({slot.cores}).value_or(Devices{}).cpus;
    devices_.hold({slot.devices.cpus});
  }
  send(*number, PreemptionUpdate{order, slot.devices.cpus});
}

void SlotExecutor::renew(std::optional<Uptime> lease_end) {
  if (std::exchange(lease_.end, lease_end) != lease_end) {
    send_to_all(lease_);
  }
}

std::optional<AttemptId> SlotExecutor::running_in(SlotNumber number) const {
  return number < slots_.size() ? slots_[number].running : std::nullopt;
}

std::optional<SlotExecutor::SlotNumber> SlotExecutor::slot_running(const AttemptId& attempt) const {
  const auto found = slot_by_attempt_.find(attempt);
  return found != slot_by_attempt_.end() && running_in(found->second) ? std::optional(found->second)
                                                                      : std::nullopt;
}

void SlotExecutor::send_to(const AttemptId& attempt, const ToSupervisor& message) {
  if (const std::optional<SlotNumber> number = slot_running(attempt)) {
    send(*number, message);
  }
}

void SlotExecutor::send_to_all(const ToSupervisor& message) {
  for (SlotNumber number = 0; number < slots_.size(); ++number) {
    // A supervisor that has stopped reading must not hold up the others.
    if (running_in(number) && can_send(number)) {
      send(number, message);
    }
  }
}

void SlotExecutor::on_report(FromSupervisor report) {
  if (const auto* result = std::get_if<AttemptResult>(&report)) {
    if (const std::optional<SlotNumber> number = slot_running(result->attempt)) {
      end_run(*number);
    }
  }
  reports_.push_back(std::move(report));
}

std::vector<FromSupervisor> SlotExecutor::collect() {
  poll();
  return std::exchange(reports_, {});
}

void SlotExecutor::report_to(Agent& agent) {
  const auto on_result = [&](const AttemptResult& result) {
    agent.on_result(result);
    log_result(result);
  };
  const auto on_ready = [&](const AttemptReady& ready) { agent.on_ready(ready.attempt); };
  const auto on_sample = [&](const UsageSample& sample) {
    for (const MemoryShortage& shortage : agent.on_sample(sample)) {
      send_to(shortage.attempt, shortage);
    }
  };
  const auto on_steps = [&](const StepReport& steps) { agent.on_steps(steps); };
  // A result can lead to a launch, and a launch that fails is reported in turn.
  for (auto reports = collect(); !reports.empty(); reports = std::exchange(reports_, {})) {
    for (const FromSupervisor& report : reports) {
      std::visit(Overloaded{on_result, on_ready, on_sample, on_steps}, report);
    }
  }
}

AttemptResult SlotExecutor::lost_result(const SlotRecord& record, bool keeps_files) const {
  AttemptResult result{record.attempt, {.reason = Reason::lost}};
  result.outcome.detail =
      has_rebooted_since(record)
          ? fmt::format("node {} restarted while the job was on it", context_.node)
          : fmt::format("its supervisor on {} died", context_.node);
  result.keeps_files = keeps_files;
  if (keeps_files) {
    result.outcome.undelivered = "the job was lost before that";
  }
  return result;
}

}  // namespace drover
