#include "actors/node/node.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>
#include <variant>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

/// After this many ticks without a heartbeat, the node gets no new work.
constexpr int kSilentTicks = 3;

/// The margin allows for clocks that run at different rates, and for a supervisor that is slow to
/// freeze its job.
Duration with_margin(Duration lease) { return lease + std::max<Duration>(lease / 10, 2s); }

/// An absent lease never ends, so it is the longer one.
std::optional<Duration> longer_of(std::optional<Duration> lease, std::optional<Duration> other) {
  return lease && other ? std::max(lease, other) : std::nullopt;
}

}  // namespace

void Node::handle(const NodeMessage& message, Time now, Outbox& out) {
  now_ = now;
  std::visit([&](const auto& held) { this->on(held, out); }, message);
}

void Node::on(const AgentJoined& joined, Outbox& out) {
  const AgentHello& hello = joined.hello;
  // The supervisors of an old agent report no usage even after the agent's upgrade, so their
  // attempts are settled now.
  note_starts({}, out);
  agent_reports_usage_ = hello.reports_usage;
  session_ = joined.session;
  verifies_owners_ = joined.verifies_owners;
  verified_owners_.clear();
  incarnation_ = hello.incarnation;
  health_problem_ = hello.health_problem;
  owner_ = hello.owner;
  record_.facts = hello.facts;
  if (std::optional<Time>& end = record_.facts.leaves_at) {
    end = std::clamp(*end, Time{}, limits::kLatestTime) - hello.facts.clock_ahead;
  }
  offered_ = hello.capacity;
  own_properties_ = hello.facts.properties;
  apply_config(out);
  if (record_.power.phase == PowerPhase::asleep || record_.power.phase == PowerPhase::waking) {
    enter(PowerPhase::on);
  }
  record_.lease = longer_of(record_.lease, lease_);
  record_.is_removed = false;
  record_.missing_accounts.clear();
  unheard_for_ = {};
  was_heard_ = true;
  keep_ticking(out);

  superseded_ = {hello.attempts.begin(), hello.attempts.end()};
  for (auto& [id, attempt] : attempts_) {
    attempt.is_with_agent = !attempt.is_written_off && superseded_.erase(id) > 0;
  }
  keep_unknown_attempts(hello.hosted_attempts, out);
  tell_jobs_of_owner(out);
  // The queues must know the node's size before any client can see that it is up.
  out.to_all_queues(record_);
  publish(out);
  // Superseded attempts are killed first, because the renewal of the lease thaws all the others.
  for (const AttemptId& superseded : superseded_) {
    kill_superseded(superseded, out);
  }
  repeat_preemptions(out);
  tell_agent(LeaseRenewal{hello.stamp}, out);
  if (record_.reboot.phase == RebootPhase::ordered) {
    tell_agent(RebootOrder{}, out);
  }
  for (auto& [id, attempt] : attempts_) {
    if (attempt.is_with_agent && attempt.stop) {
      tell_agent(*attempt.stop, out);
    }
    dispatch(attempt, out);
    forward_signals(attempt, out);
  }
}

void Node::apply_config(Outbox& out) {
  record_.capacity = offered_.value();
  record_.facts.properties = own_properties_;
  const NodeConfig config = sections_.merged_for(record_);
  Resources& capacity = record_.capacity;
  capacity.cores = std::min(capacity.cores, config.cores.value_or(capacity.cores));
  capacity.memory = std::min(capacity.memory, config.memory.value_or(capacity.memory));
  for (const auto& [resource, value] : config.resources.amounts) {
    capacity.others.set(resource,
                        capacity.others.of(resource) > 0 ? capacity.others.of(resource) : value);
  }
  apply_pool(config);
  if (record_.facts.revision > 0) {
    tell_agent(config.rules, out);
  }
  for (const std::string& property : config.properties) {
    // A plain property may also be there already as the node's name, system or architecture.
    if (cut(property, '=').second ? std::ranges::count(record_.facts.properties, property) == 0
                                  : !record_.is(property)) {
      record_.facts.properties.push_back(property);
    }
  }
}

void Node::tell_jobs_of_owner(Outbox& out) const {
  for (const auto& [id, attempt] : attempts_) {
    if (record_.facts.is_desktop && attempt.is_with_agent) {
      out.to_job(id.job.number, DesktopSuspension{id, suspends_jobs(owner_)});
    }
  }
}

void Node::on(const NodeSections& sections, Outbox& out) {
  sections_ = sections;
  const auto settings = [&] {
    return std::tuple(record_.capacity, record_.facts.properties, record_.power,
                      record_.is_removed);
  };
  const auto before = settings();
  if (offered_ && !record_.is_removed) {
    apply_config(out);
  } else {
    // The agent's hello will apply the rest.
    const NodeConfig config = sections_.merged_for(record_);
    if (!config.pool.empty() && (!record_.has_ever_joined() || record_.is_removed)) {
      const NodeRecord expected = expected_node(config);
      record_.capacity = expected.capacity;
      record_.facts = {.system = "linux",
                       .properties = expected.facts.properties,
                       .revision = kProtocolRevision};
      record_.is_removed = false;
      record_.power.phase = record_.is_powered_down() ? record_.power.phase : PowerPhase::asleep;
    }
    apply_pool(config);
  }
  if (settings() != before) {
    out.to_all_queues(record_);
    publish(out);
  }
}

void Node::on(const AgentLeft& left, Outbox& out) {
  if (session_ == left.session) {
    session_.reset();
    publish(out);
  }
}

void Node::on(const Heartbeat& heartbeat, Outbox& out) {
  const bool has_presence_changed = std::exchange(owner_, heartbeat.owner) != heartbeat.owner;
  const bool must_publish = is_silent() || health_problem_ != heartbeat.health_problem ||
                            record_.lease != lease_ || has_presence_changed ||
                            record_.facts.has_stale_settings != heartbeat.has_stale_settings;
  record_.facts.has_stale_settings = heartbeat.has_stale_settings;
  was_heard_ = true;
  unheard_for_ = {};
  health_problem_ = heartbeat.health_problem;
  record_.lease = lease_;
  if (must_publish) {
    publish(out);
  }
  if (has_presence_changed) {
    tell_jobs_of_owner(out);
  }
  note_starts(heartbeat.usage, out);
  tell_agent(LeaseRenewal{heartbeat.stamp}, out);
}

void Node::on(const Tick& /*tick*/, Outbox& out) {
  // A door that could not tell a user id may be able to by now.
  std::erase_if(verified_owners_,
                [](const auto& entry) { return entry.second && !entry.second->uid; });
  const bool was_silent = is_silent();
  if (!std::exchange(was_heard_, false)) {
    unheard_for_ += heartbeat_interval(lease_);
  }
  if (session_ && is_silent() && !was_silent) {
    publish(out);
  }
  expire_lease(out);
  is_ticking_ = false;
  if (session_ || !attempts_.empty()) {
    keep_ticking(out);
  }
}

void Node::on(const FaultPauseOver& /*over*/, Outbox& out) {
  fault_.reset();
  publish(out);
}

void Node::expire_lease(Outbox& out) {
  const std::optional<Duration> held = longer_of(record_.lease, lease_);
  if (!held || unheard_for_ < with_margin(*held)) {
    return;
  }
  for (auto& [id, attempt] : attempts_) {
    if (!attempt.is_reported && is_safe_to_give_up(reader_->definition(id.job.number).value().spec,
                                                   attempt.stop.has_value())) {
      write_off(attempt,
                fmt::format("node {} was silent for longer than its lease of {}", record_.name,
                            format_duration(*held)),
                out);
    }
  }
}

void Node::keep_ticking(Outbox& out) {
  if (!std::exchange(is_ticking_, true)) {
    out.to_node(record_.name, Tick{}, heartbeat_interval(lease_));
  }
}

bool Node::is_silent() const { return unheard_for_ >= kSilentTicks * heartbeat_interval(lease_); }

std::optional<std::string> Node::suspicion() const {
  if (is_silent()) {
    return "its agent has fallen silent";
  }
  if (!superseded_.empty()) {
    return "it is clearing away jobs that were given up";
  }
  return health_problem_ ? health_problem_ : fault_;
}

void Node::tell_agent(const ToAgent& message, Outbox& out) const {
  if (session_) {
    out.to_journal(AgentDelivery{*session_, pack(message)}, kAtOnce);
  }
}

void Node::publish(Outbox& out, std::optional<Receipt> receipt) {
  advance_phases(out);
  const NodeState was = record_.state;
  const std::optional<std::string> suspected = session_ ? suspicion() : std::nullopt;
  if (!session_ || record_.is_powered_down()) {
    record_.state = NodeState::down;
  } else if (record_.drained_for) {
    record_.state = NodeState::drained;
  } else if (!suspected && owner_ != OwnerPresence::away) {
    record_.state = NodeState::occupied;
  } else {
    record_.state = suspected ? NodeState::suspect : NodeState::up;
  }
  record_.since = record_.state == was ? record_.since.value_or(now_) : now_;
  record_.note = note_on_state();
  // This also settles the launches whose outcomes were lost with a connection.
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.is_ahead && attempt.is_with_agent && !attempt.is_reported) {
      recall(attempt, out);
    }
  }
  out.to_journal(NodeCommit{record_, std::move(receipt)}, kAtOnce);
  out.to_planner(NodeAvailability{record_.as_planned(), incarnation_}, kAtOnce);
  if (const std::optional<PoolProgram> program = std::exchange(program_wanted_, std::nullopt)) {
    program_running_ = program;
    out.to_journal(PoolOrder{record_.power.pool, *program, record_.name}, kAtOnce);
  }
}

std::string Node::note_on_state() const {
  const PowerStatus& power = record_.power;
  const std::string suspected = session_ ? suspicion().value_or("") : "";
  if (record_.drained_for) {
    // What keeps a node from coming back after a reboot matters more than elsewhere.
    const bool is_stuck = record_.reboot.phase != RebootPhase::none && !suspected.empty();
    return *record_.drained_for + (is_stuck ? "; " + suspected : "");
  }
  if (record_.is_powered_down()) {
    return power.failures > 0 ? "the last time, " + power.failure : "";
  }
  if (!session_) {
    return std::string(offered_ ? "its agent has stopped, or cannot be reached" : kNotSinceRestart);
  }
  return record_.state == NodeState::occupied ? "it is kept for its owner" : suspected;
}

bool is_safe_to_give_up(const JobSpec& spec, bool is_being_stopped) {
  return spec.rerunnable ||
         (is_being_stopped && spec.resources.licences.empty() && spec.retries == 0);
}

}  // namespace drover
