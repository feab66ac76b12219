// The part of Node that delivers each attempt's orders to the agent, and its result to the job.

#include <utility>

#include "actors/job/job.hpp"
#include "actors/node/launch_order.hpp"
#include "actors/node/node.hpp"
#include "core/protocol/launch_templates.hpp"

namespace drover {

void Node::restore(Launch launch, const JobStatus& status) {
  Attempt& attempt = add(std::move(launch));
  attempt.preemption = preempt_order_of(attempt.launch.attempt.job, status);
  if (status.state == State::exiting) {
    attempt.stop = StopOrder{attempt.launch.attempt, status.stop_grace};
  }
  is_ticking_ = true;
}

Node::Attempt& Node::add(Launch launch) {
  const AttemptId id = launch.attempt;
  const bool awaits_other_nodes = launch.node_role.position == 0 && launch.node_role.nodes > 1;
  const bool is_ahead = launch.link.has_value();
  return attempts_[id] = {.launch = std::move(launch),
                          .awaits_other_nodes = awaits_other_nodes,
                          .is_ahead = is_ahead};
}

void Node::on(const Launch& launch, Outbox& out) {
  out.to_gateway(NodeOccupancy{record_.name, launch.owner, launch.attempt.job, true});
  launch.link ? launch_in_chain(add(launch), out) : dispatch(add(launch), out);
  keep_ticking(out);
}

void Node::on(const OtherNodesReady& ready, Outbox& out) {
  if (const auto found = attempts_.find(ready.attempt); found != attempts_.end()) {
    found->second.awaits_other_nodes = false;
    dispatch(found->second, out);
  }
}

void Node::on(const AttemptReady& ready, Outbox& out) {
  if (const auto found = attempts_.find(ready.attempt);
      found != attempts_.end() && found->second.launch.node_role.position > 0) {
    out.to_job(ready.attempt.job.number, NodeReady{record_.name, ready.attempt});
  }
}

/// Until the attempt is reported its job cannot end, so no record outlasts the job's expiry.
void Node::on(const StepReport& steps, Outbox& out) {
  if (const auto found = attempts_.find(steps.attempt);
      found != attempts_.end() && !found->second.is_reported &&
      found->second.launch.node_role.position == 0) {
    out.to_journal(steps, kAtOnce);
  }
}

void Node::on(const StopOrder& stop, Outbox& out) {
  if (const auto found = attempts_.find(stop.attempt); found != attempts_.end()) {
    found->second.stop = stop;
    found->second.is_with_agent ? tell_agent(stop, out) : dispatch(found->second, out);
  }
}

void Node::on(const PreemptOrder& order, Outbox& out) {
  if (const auto found = attempts_.find(order.attempt); found != attempts_.end()) {
    found->second.preemption = order;
    forward_preemption(found->second, out);
    dispatch(found->second, out);
  }
}

void Node::on(const SignalOrder& order, Outbox& out) {
  constexpr size_t kMostWaiting = 16;
  if (const auto found = attempts_.find(order.attempt);
      found != attempts_.end() && found->second.signals.size() < kMostWaiting) {
    found->second.signals.push_back(order);
    forward_signals(found->second, out);
  }
}

void Node::dispatch(Attempt& attempt, Outbox& out) {
  if (!session_ || attempt.is_with_agent || attempt.is_reported ||
      has_unknown_attempt_of(attempt.launch.attempt.job)) {
    return;
  }
  const PreemptionRequest preemption =
      attempt.preemption ? attempt.preemption->preemption : PreemptionRequest{};
  // An agent forgets an attempt only when its result is acknowledged, or when the node reboots. So
  // if the incarnation is the same, the launch never arrived and is safe to repeat. If it differs,
  // the attempt may have run.
  if (attempt.launch.node_role.own().incarnation != incarnation_) {
    // The attempts in a store that was restored from a backup have no incarnation.
    write_off(attempt,
              attempt.launch.node_role.own().incarnation == Incarnation{}
                  ? fmt::format("it was gone from node {} when the store came back", record_.name)
                  : fmt::format("node {} restarted while the job was on it", record_.name),
              out);
  } else if (attempt.launch.link) {
    // The attempts before it in its chain may have changed, so it is not sent again. Only the agent
    // may say that it never started, since the hello could be from an earlier connection.
    attempt.is_with_agent = true;
    recall(attempt, out);
  } else if (attempt.stop) {
    report(attempt, {attempt.launch.attempt, {.reason = Reason::cancelled}}, out);
  } else if (preemption.requeues()) {
    if (attempt.launch.node_role.position == 0) {  // The other nodes wait for the job to stop them.
      report(
          attempt,
          {attempt.launch.attempt, {.reason = Reason::preempted, .detail = preemption.beneficiary}},
          out);
    }
  } else if (!attempt.awaits_other_nodes && !preemption.is_suspended && superseded_.empty()) {
    // Launches wait for superseded attempts, which may still hold the cores.
    LaunchOrder order = make_launch_order(*reader_, attempt.launch);
    if (!add_owner_uid(order, out)) {
      return;
    }
    if (record_.facts.revision == 0) {
      fill_for_old_agent(order);
    }
    attempt.is_with_agent = true;
    tell_agent(std::move(order), out);
    forward_preemption(attempt, out);
    forward_signals(attempt, out);
  }
}

void Node::repeat_preemptions(Outbox& out) const {
  // Suspensions go first, because the attempts that are resumed may need their cores.
  for (const bool is_suspended : {true, false}) {
    for (const auto& [id, attempt] : attempts_) {
      if (attempt.preemption && attempt.preemption->preemption.is_suspended == is_suspended) {
        forward_preemption(attempt, out);
      }
    }
  }
}

void Node::forward_preemption(const Attempt& attempt, Outbox& out) const {
  // Like a launch, a resumption waits until superseded attempts have given up their cores.
  if (attempt.is_with_agent && attempt.preemption &&
      (attempt.preemption->preemption.is_suspended || superseded_.empty())) {
    PreemptOrder order = *attempt.preemption;
    // A job is evicted only on its first node. Its other nodes go on, since it may need them to
    // save its state.
    order.preemption.eviction =
        attempt.launch.node_role.position == 0 ? order.preemption.eviction : Eviction::none;
    tell_agent(order, out);
  }
}

void Node::forward_signals(Attempt& attempt, Outbox& out) const {
  if (session_ && attempt.is_with_agent) {
    for (const SignalOrder& order : std::exchange(attempt.signals, {})) {
      // An agent of release 0.1.0 has no steps, and would signal the whole job.
      if (!order.step || record_.facts.revision > 0) {
        tell_agent(order, out);
      }
    }
  }
}

void Node::on(const StartWatch& watch, Outbox& out) {
  if (const auto found = attempts_.find(watch.attempt); found != attempts_.end()) {
    found->second.is_start_watched = true;
    if (found->second.has_begun) {
      out.to_job(watch.attempt.job.number, AttemptBegan{watch.attempt});
    }
  }
}

/// An agent measures an attempt only while its script runs, so a report of usage proves the start.
/// An agent of release 0.1.0 reports none. There, an attempt counts as begun if it has not come
/// back by the next heartbeat.
void Node::note_starts(const std::vector<UsageReport>& running, Outbox& out) {
  for (const UsageReport& report : running) {
    if (const auto found = attempts_.find(report.attempt); found != attempts_.end()) {
      note_start(found->second, out);
    }
  }
  if (!agent_reports_usage_) {
    for (auto& [id, attempt] : attempts_) {
      note_start(attempt, out);
    }
  }
}

void Node::note_start(Attempt& attempt, Outbox& out) {
  if (attempt.is_with_agent && !attempt.is_reported && !std::exchange(attempt.has_begun, true) &&
      attempt.is_start_watched) {
    out.to_job(attempt.launch.attempt.job.number, AttemptBegan{attempt.launch.attempt});
  }
}

void Node::on(const AttemptResult& result, Outbox& out) {
  if (finish_unknown_attempt(result, out)) {
    return;
  }
  const bool was_superseded = superseded_.erase(result.attempt) > 0;
  const bool was_last_superseded = was_superseded && superseded_.empty();
  bool must_publish = was_last_superseded;
  const auto found = attempts_.find(result.attempt);
  if (was_superseded && result.keeps_files) {
    out.to_job(result.attempt.job.number, LateFiles{record_.name, result.attempt});
  } else if (found == attempts_.end()) {
    // Either the attempt was superseded, or the first acknowledgement went missing.
    tell_agent(Acknowledgement{result.attempt}, out);
  } else if (!found->second.is_reported) {
    if (const auto why =
            fault_detector_.judge(result, found->second.launch.owner, fault_.has_value());
        why && !record_.drained_for) {
      record_.drained_for = "drained itself: " + *why;
      must_publish = true;
    }
    must_publish = note_account(result, found->second.launch.owner, out) || must_publish;
    if (result.outcome.reason == Reason::node_fault && !fault_) {
      fault_ = result.outcome.detail;
      must_publish = true;
      out.to_node(record_.name, FaultPauseOver{}, kPauseAfterFault);
    }
  }
  if (must_publish) {
    // This goes before the report, so that the planner does not send the job straight back here.
    publish(out);
  }
  if (found != attempts_.end()) {
    report(found->second, result, out);
  }
  if (was_last_superseded) {
    repeat_preemptions(out);
    for (auto& [id, attempt] : attempts_) {
      dispatch(attempt, out);
    }
  }
}

void Node::write_off(Attempt& attempt, const std::string& why, Outbox& out) {
  if (attempt.is_reported) {
    return;
  }
  const AttemptId& id = attempt.launch.attempt;
  attempt.is_written_off = true;
  report(attempt, {id, {.reason = Reason::lost, .detail = why}}, out);
  if (session_ && attempt.is_with_agent) {
    kill_superseded(id, out);  // The agent is silent, but its connection may come back to life.
  }
}

void Node::kill_superseded(const AttemptId& superseded, Outbox& out) {
  superseded_.insert(superseded);
  tell_agent(StopOrder{.attempt = superseded, .is_superseded = true}, out);
}

void Node::report(Attempt& attempt, const AttemptResult& result, Outbox& out) {
  if (std::exchange(attempt.is_reported, true)) {
    return;
  }
  leave_chain(attempt);
  NodeReport report{record_.name, result, attempt.has_begun};
  // Only the first node runs the script. An exit on another node, unless it was told to stop, means
  // that the job has lost that node.
  if (Outcome& outcome = report.result.outcome;
      attempt.launch.node_role.position > 0 && !attempt.stop &&
      (outcome.reason == Reason::exited || outcome.reason == Reason::signalled)) {
    outcome.reason = Reason::lost;
    outcome.detail = fmt::format("its helper on node {} ended", record_.name);
  }
  out.to_gateway(NodeOccupancy{record_.name, attempt.launch.owner, result.attempt.job, false});
  out.to_job(result.attempt.job.number, std::move(report));
}

void Node::on(const Acknowledgement& acknowledgement, Outbox& out) {
  attempts_.erase(acknowledgement.attempt);
  tell_agent(acknowledgement, out);
}

}  // namespace drover
