#include "actors/node/node.hpp"

#include <algorithm>
#include <chrono>
#include <utility>
#include <variant>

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

void Node::handle(const NodeMessage& message, Outbox& out) {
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
  record_.capacity = hello.capacity;
  record_.facts = hello.facts;
  offered_cores_ = hello.capacity.cores;
  own_properties_ = hello.facts.properties;
  apply_config();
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
  for (auto& [id, attempt] : attempts_) {
    if (attempt.is_with_agent && attempt.stop) {
      tell_agent(*attempt.stop, out);
    }
    dispatch(attempt, out);
    forward_signals(attempt, out);
  }
}

void Node::apply_config() {
  record_.capacity.cores = std::min(offered_cores_, config_.cores.value_or(offered_cores_));
  record_.facts.properties = own_properties_;
  for (const std::string& property : config_.properties) {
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

void Node::on(const NodeConfig& config, Outbox& out) {
  // If the agent has not joined yet, its hello will apply the configuration.
  if (std::exchange(config_, config) != config && offered_cores_ > 0 && !record_.is_removed) {
    apply_config();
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
                            record_.lease != lease_ || has_presence_changed;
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
  const std::optional<std::string> suspected = session_ ? suspicion() : std::nullopt;
  record_.note = record_.drained_for.value_or(suspected.value_or(""));
  if (!session_) {
    record_.state = NodeState::down;
  } else if (record_.drained_for) {
    record_.state = NodeState::drained;
  } else if (!suspected && owner_ != OwnerPresence::away) {
    record_.state = NodeState::occupied;
    record_.note = "it is kept for its owner";
  } else {
    record_.state = suspected ? NodeState::suspect : NodeState::up;
  }
  // This also settles the launches whose outcomes were lost with a connection.
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.is_ahead && attempt.is_with_agent && !attempt.is_reported) {
      recall(attempt, out);
    }
  }
  out.to_journal(NodeCommit{record_, std::move(receipt)}, kAtOnce);
  out.to_planner(NodeAvailability{record_.without_unknown_attempts(), incarnation_}, kAtOnce);
}

bool is_safe_to_give_up(const JobSpec& spec, bool is_being_stopped) {
  return spec.rerunnable ||
         (is_being_stopped && spec.resources.licences.empty() && spec.retries == 0);
}

}  // namespace drover
