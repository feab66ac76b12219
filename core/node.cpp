#include "core/node.hpp"

#include <set>

namespace drover {
namespace {

constexpr Duration kLongestSilence = 3 * kHeartbeatInterval;
/// Keeps a node that cannot start jobs from churning through the queue.
constexpr Duration kPauseAfterFault = std::chrono::seconds(2);

}  // namespace

void Node::restore(const JobId& job, const JobStatus& status) {
  const AttemptId id{job, status.attempts};
  Attempt& attempt = attempts_[id];
  attempt.incarnation = status.allocation.value().shares.front().incarnation;
  if (status.state == State::exiting) {
    attempt.stop = StopOrder{id, status.stop_grace};
  }
}

void Node::handle(const NodeMessage& message, Outbox& out) {
  std::visit([&](const auto& held) { this->on(held, out); }, message);
}

void Node::on(const AgentJoined& joined, Outbox& out) {
  session_ = joined.session;
  incarnation_ = joined.hello.incarnation;
  record_.capacity = joined.hello.capacity;
  is_silent_ = false;
  was_heard_ = true;
  // Queues learn the node's size before any client can see that it is up.
  out.to_all_queues(record_);
  publish_health(out);
  if (!std::exchange(is_ticking_, true)) {
    out.to_node(record_.name, Tick{}, kLongestSilence);
  }

  std::set<AttemptId> listed(joined.hello.attempts.begin(), joined.hello.attempts.end());
  for (auto& [id, attempt] : attempts_) {
    if (listed.erase(id) == 0) {
      dispatch(id, attempt, out);
    } else if (attempt.stop) {
      tell_agent(*attempt.stop, out);
    }
  }
  for (const AttemptId& stale : listed) {
    tell_agent(StopOrder{stale, Duration(0)}, out);
  }
}

void Node::on(const AgentLeft& left, Outbox& out) {
  if (session_ == left.session) {
    session_.reset();
    publish_health(out);
  }
}

void Node::on(const Heartbeat& /*heartbeat*/, Outbox& out) {
  was_heard_ = true;
  if (std::exchange(is_silent_, false)) {
    publish_health(out);
  }
}

void Node::on(const AttemptResult& result, Outbox& out) {
  const auto found = attempts_.find(result.attempt);
  if (found == attempts_.end()) {
    tell_agent(Acknowledgement{result.attempt}, out);  // The first acknowledgement went astray.
    return;
  }
  if (result.outcome.reason == Reason::node_fault && !fault_) {
    fault_ = result.outcome.detail;
    publish_health(out);
    out.to_node(record_.name, Recovered{}, kPauseAfterFault);
  }
  if (!std::exchange(found->second.is_reported, true)) {
    out.to_job(result.attempt.job.number, result);
  }
}

void Node::on(const Launch& launch, Outbox& out) {
  Attempt& attempt = attempts_[launch.attempt];
  attempt.incarnation = launch.incarnation;
  if (session_) {
    dispatch(launch.attempt, attempt, out);
  }
}

void Node::on(const StopOrder& stop, Outbox& out) {
  if (const auto found = attempts_.find(stop.attempt); found != attempts_.end()) {
    found->second.stop = stop;
    tell_agent(stop, out);
  }
}

void Node::on(const Acknowledgement& acknowledgement, Outbox& out) {
  attempts_.erase(acknowledgement.attempt);
  tell_agent(acknowledgement, out);
}

void Node::on(const Tick& /*tick*/, Outbox& out) {
  is_ticking_ = session_.has_value();
  if (is_ticking_) {
    out.to_node(record_.name, Tick{}, kLongestSilence);
    if (!std::exchange(was_heard_, false) && !std::exchange(is_silent_, true)) {
      publish_health(out);
    }
  }
}

void Node::on(const Recovered& /*recovered*/, Outbox& out) {
  fault_.reset();
  publish_health(out);
}

void Node::dispatch(const AttemptId& id, Attempt& attempt, Outbox& out) {
  if (attempt.is_reported) {
    return;
  }
  // An agent forgets an attempt only once it is acknowledged. So if the incarnation is the same the
  // launch never arrived, and is safe to repeat; if not, the attempt may have run.
  if (attempt.incarnation != incarnation_) {
    const std::string detail =
        fmt::format("node {} restarted while the job was on it", record_.name);
    on(AttemptResult{id, {.reason = Reason::lost, .detail = detail}}, out);
  } else if (attempt.stop) {
    on(AttemptResult{id, {.reason = Reason::cancelled}}, out);
  } else {
    tell_agent(launch_order(id), out);
  }
}

LaunchOrder Node::launch_order(const AttemptId& id) const {
  // The job cannot end until this node reports on it, so its records are still there.
  JobDefinition job = archive_->definition(id.job.number).value();
  JobSpec& spec = job.spec;
  LaunchOrder order{.attempt = id,
                    .owner = job.owner,
                    .name = std::move(spec.name),
                    .queue = std::move(spec.queue),
                    .resources = spec.resources.totals(),
                    .time_limit = spec.time_limit,
                    .cpu_limit = spec.cpu_limit,
                    .grace = spec.grace.value_or(kDefaultGrace),
                    .command = std::move(spec.command)};
  order.environment.bytes = archive_->attachment(job.owner, order.command.environment).value();
  if (order.command.script) {
    order.script = archive_->attachment(job.owner, *order.command.script).value();
  }
  return order;
}

void Node::tell_agent(const ToAgent& message, Outbox& out) const {
  if (session_) {
    out.to_journal(Delivery{*session_, pack(message)}, kAtOnce);
  }
}

void Node::publish_health(Outbox& out) {
  record_.note.clear();
  if (!session_) {
    record_.state = NodeState::down;
  } else if (is_silent_ || fault_) {
    record_.state = NodeState::suspect;
    record_.note = fault_.value_or("its agent has fallen silent");
  } else {
    record_.state = NodeState::up;
  }
  out.to_journal(record_, kAtOnce);
  const bool is_up = record_.state == NodeState::up;
  out.to_planner(NodeAvailability{record_.name, incarnation_,
                                  is_up ? std::optional(record_.capacity) : std::nullopt});
}

}  // namespace drover
