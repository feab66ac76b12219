#include "agent/agent.hpp"

namespace drover {

Agent::Agent(AgentHello identity, Executor& executor, Send send)
    : identity_(std::move(identity)), executor_(&executor), send_(std::move(send)) {
  for (const AttemptId& attempt : std::exchange(identity_.attempts, {})) {
    attempts_.try_emplace(attempt);
  }
}

void Agent::on_connected() {
  is_welcome_ = false;
  AgentHello hello = identity_;
  for (const auto& [attempt, result] : attempts_) {
    hello.attempts.push_back(attempt);
  }
  send_(std::move(hello));
}

Result<> Agent::on_message(ToAgent message) {
  if (auto* error = std::get_if<Error>(&message)) {
    return tl::unexpected(std::move(*error));
  }
  if (const auto* welcome = std::get_if<Welcome>(&message)) {
    return on_welcome(*welcome);
  }
  // An order from before the welcome is left over from the last connection. The server goes by the
  // hello, which was written without it, so obeying it now could run an attempt twice.
  if (!is_welcome_) {
    return {};
  }
  if (auto* launch = std::get_if<LaunchOrder>(&message)) {
    on_launch(std::move(*launch));
  } else if (const auto* stop = std::get_if<StopOrder>(&message)) {
    if (const auto found = attempts_.find(stop->attempt);
        found != attempts_.end() && !found->second) {
      executor_->stop(*stop);
    }
  } else if (const auto found = attempts_.find(std::get<Acknowledgement>(message).attempt);
             found != attempts_.end() && found->second) {
    executor_->forget(found->first);
    attempts_.erase(found);
  }
  return {};
}

Result<> Agent::on_welcome(const Welcome& welcome) {
  DROVER_CHECK(check_version(welcome.version));
  DROVER_CHECK(check_lineage(identity_, welcome));
  identity_.cluster = welcome.cluster;
  identity_.epoch = welcome.epoch;
  executor_->remember(welcome);
  is_welcome_ = true;
  for (const auto& [attempt, result] : attempts_) {
    if (result) {
      send_(*result);
    }
  }
  return {};
}

void Agent::on_launch(LaunchOrder order) {
  const auto same_or_later = attempts_.lower_bound(order.attempt);
  if (same_or_later == attempts_.end() || same_or_later->first.job != order.attempt.job) {
    attempts_.try_emplace(order.attempt);
    executor_->launch(std::move(order));
  }
}

void Agent::on_result(const AttemptResult& result) {
  attempts_[result.attempt] = result;
  if (is_welcome_) {
    send_(result);
  }
}

void Agent::on_heartbeat_due() {
  if (is_welcome_) {
    send_(Heartbeat{});
  }
}

}  // namespace drover
