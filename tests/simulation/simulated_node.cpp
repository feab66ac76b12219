#include "tests/simulation/simulated_node.hpp"

#include <algorithm>

#include "tests/simulation/oracle.hpp"

namespace drover::test {
namespace {

template <class Message>
void scramble(std::deque<Message>& messages, Random& random) {
  std::deque<Message> late;
  for (Message& message : messages) {
    if (random.one_in(2)) {
      late.insert(random.one_in(2) ? late.begin() : late.end(), std::move(message));
    }
  }
  messages = std::move(late);
}

}  // namespace

SimulatedNode::SimulatedNode(std::string name, const std::vector<std::string>& gpus,
                             const Clocks& clocks, Random& random, Observer observer)
    : clocks_(&clocks),
      random_(&random),
      observer_(std::move(observer)),
      identity_{.node = std::move(name), .capacity = {4, {8}}},
      devices_({}, gpus) {
  for (const std::string& type : gpus) {
    identity_.capacity.add(std::string(kGpuTypePrefix) + type, 1);
  }
  revive();
}

void SimulatedNode::remember(const Welcome& welcome) {
  identity_.cluster = welcome.cluster;
  identity_.epoch = welcome.epoch;
}

void SimulatedNode::launch(LaunchOrder order) {
  observer_.on_launch(*this, order);
  const Result<Devices> devices = devices_.choose(order.node_role.own().resources);
  ensure(devices.has_value(), "over-allocated: the GPUs of {}", name());
  devices_.hold(*devices);
  const AttemptId attempt = order.attempt;
  processes_[attempt] = {std::move(order), *devices, lease_end_};
  observer_.on_thaw();
}

void SimulatedNode::stop(const StopOrder& order) {
  if (auto& stop = processes_.at(order.attempt).stop; !stop || !stop->is_superseded) {
    stop = order;
  }
}

Resources SimulatedNode::Process::taken() const {
  Resources resources = order.node_role.own().resources;
  resources.cores = preemption.is_suspended ? 0 : resources.cores;
  return resources;
}

void SimulatedNode::preempt(const PreemptOrder& order) {
  processes_.at(order.attempt).preemption = order.preemption;
  observer_.on_restrain(*this, order);
}

void SimulatedNode::renew(std::optional<Uptime> lease_end) {
  lease_end_ = lease_end;
  for (auto& [attempt, process] : processes_) {
    process.lease_end = lease_end;
  }
  observer_.on_thaw();
}

bool SimulatedNode::is_executing(const Process& process) const {
  const bool is_frozen =
      process.order.is_rerunnable && process.lease_end && now() >= *process.lease_end;
  return !is_frozen && !(process.stop && process.stop->is_superseded);
}

namespace {

Reason reason_for(Eviction eviction) {
  return eviction == Eviction::checkpoint ? Reason::checkpointed : Reason::preempted;
}

}  // namespace

void SimulatedNode::work(bool may_fail) {
  if (processes_.empty()) {
    return;
  }
  auto& [attempt, process] = *random_->pick(processes_);
  const bool is_first = process.order.node_role.position == 0;
  may_fail = may_fail && !process.is_sampled;  // Those failures come before a job starts.
  if (process.stop && process.stop->is_superseded) {
    finish(attempt, {.reason = Reason::lost});
  } else if (!is_executing(process) || (process.preemption.is_suspended && !process.stop)) {
    return;
  } else if (process.stop) {
    finish(attempt, {.reason = Reason::cancelled});
  } else if (process.preemption.requeues()) {
    finish(attempt, {.reason = reason_for(process.preemption.eviction)});
  } else if (is_first && random_->one_in(10)) {
    finish(attempt, {.reason = Reason::time_limit});
  } else if (sends_samples && is_first && agent_ && random_->one_in(3)) {
    process.is_sampled = true;
    agent_->on_sample({attempt});
  } else if (may_fail && random_->one_in(20)) {
    fail_before_script(attempt, is_first, process.is_ready);
  } else if (has_unusual_ends && is_first && random_->one_in(4)) {
    finish_unusually(attempt, may_fail);
  } else if (is_first) {
    finish(attempt, {.reason = Reason::exited, .exit_code = random_->one_in(5) ? 1 : 0});
  } else if (!std::exchange(process.is_ready, true)) {
    observer_.on_ready(*this, attempt);
    if (agent_) {
      agent_->on_ready(attempt);
    }
  }
}

void SimulatedNode::fail_before_script(const AttemptId& attempt, bool is_first, bool is_ready) {
  if (is_first) {
    observer_.on_script_not_started(attempt);
  }
  finish(attempt, {.reason = is_ready ? Reason::lost : Reason::node_fault});
}

void SimulatedNode::finish_unusually(const AttemptId& attempt, bool may_fail) {
  if (may_fail && random_->one_in(4)) {
    observer_.on_script_not_started(attempt);
    finish(attempt, {.reason = Reason::no_account});
  } else if (random_->one_in(3)) {
    finish(attempt, {.reason = Reason::exited, .exit_code = kHaltExitCode});
  } else {
    finish(attempt, {.reason = Reason::exited, .exit_code = 0, .undelivered = "away"});
  }
}

void SimulatedNode::finish(const AttemptId& attempt, Outcome outcome) {
  const auto ended = processes_.extract(attempt);
  devices_.give_back(ended.mapped().devices);
  const Time own_clock = Time(Duration(random_->between(0, 1'000'000)));
  const bool keeps_files = outcome.undelivered.has_value();
  const AttemptResult& result = results_[ended.key()] = {
      ended.key(), std::move(outcome), own_clock, own_clock, {}, keeps_files};
  if (agent_) {
    agent_->on_result(result);
  }
}

void SimulatedNode::heartbeat_if_due() {
  if (agent_) {
    agent_->advance(now());
  }
}

void SimulatedNode::connect() {
  if (agent_ && !is_cut_off && !std::exchange(is_connected_, true)) {
    agent_->on_connected(now());
  }
}

template <class Message>
Message SimulatedNode::take(std::deque<Message>& queue, bool may_repeat) {
  Message message = queue.front();
  if (!may_repeat || !random_->one_in(20)) {
    queue.pop_front();
  }
  return message;
}

void SimulatedNode::deliver_to_agent() {
  if (has_mail() && !down_.empty()) {
    // A launch in a chain is the one order that is never sent again.
    const bool may_repeat = !std::holds_alternative<ChainedLaunchOrder>(down_.front());
    const Result<> accepted = agent_.value().on_message(take(down_, may_repeat));
    ensure(accepted.has_value(), "an acknowledged start of the server was lost, as {} has noticed",
           name());
    heartbeat_if_due();
  }
}

std::optional<FromAgent> SimulatedNode::take_for_server() {
  if (!has_mail() || up_.empty()) {
    return std::nullopt;
  }
  // A hello is the one message that is never sent again.
  return take(up_, !std::holds_alternative<AgentHello>(up_.front()));
}

void SimulatedNode::break_connection() {
  is_connected_ = is_session_live = false;
  scramble(up_, *random_);
  scramble(down_, *random_);
  if (agent_) {
    agent_->on_disconnected();
  }
}

void SimulatedNode::kill_agent() {
  break_connection();
  up_.clear();
  down_.clear();
  agent_.reset();
}

void SimulatedNode::power_off() {
  kill_agent();
  while (!processes_.empty()) {
    finish(processes_.begin()->first, {.reason = Reason::lost});
  }
  if (random_->one_in(2)) {
    results_.clear();  // The spool is not synced, so a power cut may lose results.
  }
  booted_.reset();
}

void SimulatedNode::revive() {
  if (!booted_) {
    booted_ = clocks_->steady;
    identity_.incarnation = Incarnation{value_of(identity_.incarnation) + 1};
  }
  if (agent_) {
    return;
  }
  lease_end_ = Uptime{};
  AgentHello hello = identity_;
  for (const auto& [attempt, process] : processes_) {
    hello.attempts.push_back(attempt);
  }
  agent_.emplace(std::move(hello), *this,
                 [this](const FromAgent& message) { up_.push_back(message); });
  for (const auto& [attempt, process] : processes_) {
    if (process.is_ready) {
      agent_->on_ready(attempt);
    }
  }
  for (const auto& [attempt, result] : results_) {
    agent_->on_result(result);
  }
}

}  // namespace drover::test
