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
/// Heartbeats carry what jobs use at present, so they come this often while there is any.
constexpr Duration kUsageInterval = std::chrono::seconds(5);

/// Most attempts in a chain end within this time, and their results tell of their starts too.
constexpr Duration kStartReportDelay{50};
/// A chain that still has launches waiting loses nothing if its results wait for this long.
constexpr Duration kResultDelay{5};

/// Whether the attempt failed in a way that the next one on this node would probably fail too.
bool is_fault_of_node(const Outcome& outcome) {
  return outcome.reason == Reason::node_fault || outcome.reason == Reason::no_account ||
         outcome.reason == Reason::lost;
}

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
  waiting_ = {};  // The hello must list all that may still run.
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

void Agent::on(ChainedLaunchOrder launch) {
  const auto before = launch.after ? attempts_.find(*launch.after) : attempts_.end();
  const bool has_before_started = before != attempts_.end();
  if (!launch.after || (has_before_started && before->second.result)) {
    start_in_chain(std::move(launch));
  } else if (has_before_started || waiting_.contains(*launch.after)) {
    waiting_.add(std::move(launch));
  } else {
    // The one before it has been given back, and those before that may still be running.
    give_back(std::move(launch));
  }
}

void Agent::start_in_chain(ChainedLaunchOrder launch) {
  LaunchOutcome outcome{launch.order.attempt, launch.allocation};
  on(std::move(launch.order));
  outcome.has_started = attempts_.contains(outcome.attempt);
  if (outcome.has_started) {
    untold_starts_.emplace_back(now_ + kStartReportDelay, outcome);
  } else {
    tell(outcome);
  }
}

void Agent::give_back(std::optional<ChainedLaunchOrder> launch) {
  for (; launch; launch = waiting_.take_next(launch->order.attempt)) {
    tell({launch->order.attempt, launch->allocation, false});
  }
}

void Agent::on(const RecallOrder& recall) {
  send_gathered();  // The job is about to be changed, and those members have ended before that.
  if (waiting_.contains(recall.attempt)) {
    give_back(waiting_.take(recall.attempt));
  } else {
    tell({recall.attempt, recall.allocation, attempts_.contains(recall.attempt)});
  }
}

void Agent::tell(const LaunchOutcome& outcome) const {
  if (is_welcome_) {
    send_(outcome);
  }
}

void Agent::on(const StopOrder& order) {
  give_back(waiting_.take(order.attempt));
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
  // The next launch goes first, because its cores are idle until then.
  bool may_wait = false;
  if (std::optional<ChainedLaunchOrder> next = waiting_.take_next(result.attempt)) {
    const AttemptId follower = next->order.attempt;
    is_fault_of_node(result.outcome) ? give_back(std::move(next))
                                     : start_in_chain(std::move(*next));
    may_wait = waiting_.has_next(follower);
  }
  gathered_.push_back(result.attempt);
  gathered_until_ = std::min(gathered_until_, now_ + kResultDelay);
  if (!may_wait) {
    send_gathered();
  }
}

void Agent::send_gathered() {
  gathered_until_ = Uptime::max();
  for (const AttemptId& id : std::exchange(gathered_, {})) {
    if (const auto found = attempts_.find(id); found != attempts_.end()) {
      report(id, found->second);
    }
  }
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

Uptime Agent::advance(Uptime now) {
  while (std::optional<ChainedLaunchOrder> overdue = waiting_.take_overdue(now)) {
    give_back(std::move(overdue));
  }
  now_ = now;
  if (gathered_until_ <= now) {
    send_gathered();
  }
  for (; !untold_starts_.empty(); untold_starts_.pop_front()) {
    if (const auto& [due, start] = untold_starts_.front(); is_running(start.attempt)) {
      if (due > now) {
        break;
      }
      tell(start);
    }
  }
  return std::min({heartbeat_if_due(now), waiting_.next_deadline(), gathered_until_,
                   untold_starts_.empty() ? Uptime::max() : untold_starts_.front().first});
}

Uptime Agent::heartbeat_if_due(Uptime now) {
  const Duration interval = heartbeat_interval(lease_);
  if (!has_lease_) {
    return now + interval;
  }
  if (now >= next_heartbeat_) {
    send_(Heartbeat{now, identity_.health_problem, identity_.owner, usage_.reports(),
                    identity_.facts.has_stale_settings});
    last_heartbeat_ = now;
    next_heartbeat_ = now + (usage_.empty() ? interval : std::min(interval, kUsageInterval));
  }
  return next_heartbeat_;
}

}  // namespace drover
