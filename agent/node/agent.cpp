#include "agent/node/agent.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

namespace drover {
namespace {

/// A job's first usage sample brings the next heartbeat forward. This gap keeps a stream of short
/// jobs from flooding the server with heartbeats.
constexpr Duration kShortestHeartbeatGap = std::chrono::seconds(2);

}  // namespace

Agent::Agent(AgentHello identity, Executor& executor, Send send)
    : identity_(std::move(identity)),
      executor_(&executor),
      send_(std::move(send)),
      usage_(identity_.capacity.memory) {
  for (const AttemptId& attempt : std::exchange(identity_.attempts, {})) {
    attempts_.try_emplace(attempt);
  }
  for (auto& [id, owner, resources] : std::exchange(identity_.hosted_attempts, {})) {
    attempts_[id] = {.owner = std::move(owner), .resources = std::move(resources)};
  }
}

void Agent::on_connected(Uptime now) {
  on_disconnected();
  identity_.stamp = std::max(now, identity_.stamp + Uptime(1));
  next_heartbeat_ = now;  // A heartbeat at once tells the server that the new lease is in force.
  AgentHello hello = identity_;
  hello.reports_usage = true;
  hello.facts.revision = kProtocolRevision;
  for (const auto& [id, attempt] : attempts_) {
    hello.attempts.push_back(id);
    hello.hosted_attempts.push_back({id, attempt.owner, attempt.resources});
  }
  send_(std::move(hello));
}

Result<> Agent::on_message(ToAgent message) {
  const auto obey = [&](auto& order) {
    // An order that arrives before the welcome is left over from the last connection. The server
    // relies on the hello, which was written without that order, so obeying it could run an attempt
    // twice.
    if (is_welcome_) {
      on(std::move(order));
    }
    return Result<>{};
  };
  return std::visit(
      Overloaded{[](Error& error) { return Result<>(tl::unexpect, std::move(error)); },
                 [&](Welcome& welcome) { return on_welcome(welcome); }, obey},
      message);
}

Result<> Agent::on_welcome(const Welcome& welcome) {
  if (welcome.stamp != identity_.stamp) {
    return {};  // This welcome answers an earlier hello, and a later one has been sent since.
  }
  DROVER_CHECK(check_version(welcome.version));
  if (const Result<> current = check_server(welcome); !current) {
    incompatibility_ = current.error().message;
    return {};  // The agent waits, because upgrading the server will bring a new connection.
  }
  DROVER_CHECK(check_lineage(identity_, welcome));
  identity_.cluster = welcome.cluster;
  identity_.epoch = welcome.epoch;
  lease_ = welcome.node_settings.lease;
  executor_->remember(welcome);
  is_welcome_ = true;
  for (const auto& [id, attempt] : attempts_) {
    std::ranges::for_each(attempt.steps, std::cref(send_));
    report(id, attempt);
  }
  return {};
}

void Agent::on(LaunchOrder order) {
  const auto same_or_later = attempts_.lower_bound(order.attempt);
  if (same_or_later == attempts_.end() || same_or_later->first.job != order.attempt.job) {
    Attempt& attempt = attempts_[order.attempt] = {.owner = order.owner};
    for (const NodeShare& own : order.node_role.shares | std::views::take(1)) {
      attempt.resources = own.resources;
    }
    if (identity_.owner == OwnerPresence::away) {
      executor_->launch(std::move(order));
    } else {  // The server does not know yet that the desktop's owner is back.
      on_result({order.attempt,
                 {.reason = Reason::preempted, .detail = "the owner of " + identity_.node}});
    }
  }
}

void Agent::on(const StopOrder& order) {
  const auto found = attempts_.find(order.attempt);
  if (found != attempts_.end() && !found->second.result) {
    executor_->stop(order);
  } else if (order.is_superseded) {
    // The server is waiting to hear that the attempt is gone.
    send_(found == attempts_.end() ? AttemptResult{order.attempt, {.reason = Reason::lost}}
                                   : *found->second.result);
  }
}

bool Agent::is_running(const AttemptId& attempt) const {
  const auto found = attempts_.find(attempt);
  return found != attempts_.end() && !found->second.result;
}

void Agent::on(const PreemptOrder& order) {
  if (is_running(order.attempt)) {
    executor_->preempt(order);
  }
}

void Agent::on(const SignalOrder& order) {
  if (is_running(order.attempt)) {
    executor_->signal(order);
  }
}

void Agent::on(const Acknowledgement& acknowledgement) {
  if (const auto found = attempts_.find(acknowledgement.attempt);
      found != attempts_.end() && found->second.result) {
    executor_->forget(found->first);
    attempts_.erase(found);
  }
}

void Agent::on(const LeaseRenewal& renewal) {
  // The lease counts from the sending of the heartbeat, so it ends here before it ends on the
  // server.
  executor_->renew(lease_ ? std::optional(renewal.stamp + *lease_) : std::nullopt);
  has_lease_ = true;
  renewed_ = renewal.stamp;
}

void Agent::on_ready(const AttemptId& attempt) {
  attempts_[attempt].is_ready = true;
  report(attempt, attempts_[attempt]);
}

void Agent::on_result(const AttemptResult& result) {
  attempts_[result.attempt].result = result;
  usage_.forget(result.attempt);
  report(result.attempt, attempts_[result.attempt]);
}

void Agent::on_steps(const StepReport& steps) {
  if (is_running(steps.attempt)) {
    attempts_[steps.attempt].steps.push_back(steps);
    if (is_welcome_) {
      send_(steps);
    }
  }
}

std::vector<MemoryShortage> Agent::on_sample(const UsageSample& sample) {
  if (!is_running(sample.attempt)) {
    return {};
  }
  if (!usage_.has(sample.attempt)) {
    next_heartbeat_ = std::min(next_heartbeat_, last_heartbeat_ + kShortestHeartbeatGap);
  }
  return usage_.record(sample, attempts_[sample.attempt].resources.memory);
}

void Agent::report(const AttemptId& id, const Attempt& attempt) const {
  if (is_welcome_ && attempt.result) {
    send_(*attempt.result);
  } else if (is_welcome_ && attempt.is_ready) {
    send_(AttemptReady{id});
  }
}

void Agent::on_health(std::optional<std::string> health_problem) {
  if (health_problem != identity_.health_problem) {
    identity_.health_problem = std::move(health_problem);
    next_heartbeat_ = {};
  }
}

void Agent::on_owner(OwnerPresence owner) {
  identity_.owner = owner;
  next_heartbeat_ = {};
}

Uptime Agent::heartbeat_if_due(Uptime now) {
  const Duration interval = heartbeat_interval(lease_);
  if (!has_lease_) {
    return now + interval;
  }
  if (now >= next_heartbeat_) {
    send_(Heartbeat{now, identity_.health_problem, identity_.owner, usage_.reports()});
    last_heartbeat_ = now;
    next_heartbeat_ = now + interval;
  }
  return next_heartbeat_;
}

}  // namespace drover
