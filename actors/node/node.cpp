#include "actors/node/node.hpp"

#include <algorithm>
#include <utility>

#include "actors/job/job.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/protocol/launch_templates.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

constexpr int kSilentTicks = 3;
/// Keeps a node that cannot start jobs from churning through the queue.
constexpr Duration kPauseAfterFault = 2s;
/// A user with no account on the node is tried again after a pause, which doubles up to this.
constexpr Duration kLongestAccountPause = 5min;
constexpr Duration kAccountCheckTime = 2s;

/// Allows for clocks that run at different rates, and for a supervisor that is slow to freeze.
Duration with_margin(Duration lease) { return lease + std::max<Duration>(lease / 10, 2s); }

std::optional<Duration> longer_of(std::optional<Duration> lease, std::optional<Duration> other) {
  return lease && other ? std::max(lease, other) : std::nullopt;
}

}  // namespace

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
  return attempts_[id] = {.launch = std::move(launch), .awaits_other_nodes = awaits_other_nodes};
}

void Node::handle(const NodeMessage& message, Outbox& out) {
  std::visit([&](const auto& held) { this->on(held, out); }, message);
}

void Node::on(const AgentJoined& joined, Outbox& out) {
  const AgentHello& hello = joined.hello;
  note_starts({}, out);  // What an old agent launched is not sampled after its upgrade either.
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
  // Queues learn the node's size before any client can see that it is up.
  out.to_all_queues(record_);
  publish(out);
  // Strays first, because the renewal thaws whatever is left.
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
    if (!record_.is(property)) {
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
  // A node that has not been heard from gets it with its next hello.
  if (std::exchange(config_, config) != config && offered_cores_ > 0 && !record_.is_removed) {
    apply_config();
    out.to_all_queues(record_);
    publish(out);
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

void Node::forward_signals(Attempt& attempt, Outbox& out) const {
  if (session_ && attempt.is_with_agent) {
    for (const SignalOrder& order : std::exchange(attempt.signals, {})) {
      tell_agent(order, out);
    }
  }
}

void Node::on(const AgentLeft& left, Outbox& out) {
  if (session_ == left.session) {
    session_.reset();
    publish(out);
  }
}

void Node::on(const Heartbeat& heartbeat, Outbox& out) {
  const bool has_owner_moved = std::exchange(owner_, heartbeat.owner) != heartbeat.owner;
  const bool has_news = is_silent() || health_problem_ != heartbeat.health_problem ||
                        record_.lease != lease_ || has_owner_moved;
  was_heard_ = true;
  unheard_for_ = {};
  health_problem_ = heartbeat.health_problem;
  record_.lease = lease_;
  if (has_news) {
    publish(out);
  }
  if (has_owner_moved) {
    tell_jobs_of_owner(out);
  }
  note_starts(heartbeat.usage, out);
  tell_agent(LeaseRenewal{heartbeat.stamp}, out);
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

void Node::on(const StartWatch& watch, Outbox& out) {
  if (const auto found = attempts_.find(watch.attempt); found != attempts_.end()) {
    found->second.is_start_watched = true;
    if (found->second.has_begun) {
      out.to_job(watch.attempt.job.number, AttemptBegan{watch.attempt});
    }
  }
}

void Node::on(const AttemptResult& result, Outbox& out) {
  if (finish_unknown_attempt(result, out)) {
    return;
  }
  const bool was_last_superseded = superseded_.erase(result.attempt) > 0 && superseded_.empty();
  bool has_news = was_last_superseded;
  const auto found = attempts_.find(result.attempt);
  if (found == attempts_.end()) {
    tell_agent(Acknowledgement{result.attempt}, out);  // A stray, or the first one went missing.
  } else if (!found->second.is_reported) {
    if (const auto why = launches_.judge(result, found->second.launch.owner, fault_.has_value());
        why && !record_.drained_for) {
      record_.drained_for = "drained itself: " + *why;
      has_news = true;
    }
    has_news = note_account(result, found->second.launch.owner, out) || has_news;
    if (result.outcome.reason == Reason::node_fault && !fault_) {
      fault_ = result.outcome.detail;
      has_news = true;
      out.to_node(record_.name, FaultPauseOver{}, kPauseAfterFault);
    }
  }
  if (has_news) {
    publish(out);  // Ahead of the report, so that the planner does not send the job straight back.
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

bool Node::note_account(const AttemptResult& result, const std::string& user, Outbox& out) {
  if (result.outcome.reason != Reason::no_account) {
    account_pauses_.erase(user);
    return false;
  }
  std::erase_if(verified_owners_,
                [&](const auto& entry) { return entry.second && entry.second->user == user; });
  if (std::ranges::count(record_.missing_accounts, user, &MissingAccount::user) > 0) {
    return false;
  }
  record_.missing_accounts.push_back({user, result.outcome.detail});
  Duration& pause = account_pauses_[user];
  pause = std::clamp(2 * pause, kPauseAfterFault, kLongestAccountPause);
  const JobNumber job = result.attempt.job.number;
  out.to_node(record_.name, AccountRetry{user, reader_->definition(job).value().submit_host},
              pause);
  return true;
}

void Node::on(const AccountRetry& retry, Outbox& out) {
  if (!retry.submit_host.empty()) {
    // If the name has a new holder, the jobs of the last are put on hold meanwhile.
    out.to_gateway(AccountCheck{retry.user, retry.submit_host});
    out.to_node(record_.name, AccountRetry{retry.user}, kAccountCheckTime);
  } else if (std::erase_if(record_.missing_accounts,
                           [&](const MissingAccount& one) { return one.user == retry.user; }) > 0) {
    publish(out);
  }
}

bool Node::add_owner_uid(LaunchOrder& order, Outbox& out) {
  if (!verifies_owners_) {
    return true;
  }
  const auto [entry, is_new] = verified_owners_.try_emplace({order.owner, order.submit_host});
  if (is_new) {
    out.to_gateway(AccountCheck{order.owner, order.submit_host, record_.name});
  }
  order.owner_uid = entry->second ? entry->second->uid : std::nullopt;
  return entry->second.has_value();
}

void Node::on(const AccountVerdict& verdict, Outbox& out) {
  const auto entry = verified_owners_.find({verdict.user, verdict.submit_host});
  if (entry == verified_owners_.end() || !session_) {
    return;  // The agent's next hello has the owner verified again.
  }
  entry->second = verdict;
  std::vector<AttemptId> waiting;
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.launch.owner == verdict.user && !attempt.is_with_agent && !attempt.is_reported) {
      waiting.push_back(id);
    }
  }
  for (const AttemptId& id : waiting) {
    // The hold shows a change that the server noticed after the job had been given this node.
    const bool is_held =
        reader_->record(id.job).value_or(JobStatus{}).system_hold == SystemHold::uid_changed;
    if (verdict.has_changed || is_held) {
      on(AttemptResult{.attempt = id,
                       .outcome = {.reason = Reason::no_account,
                                   .detail = fmt::format("{} has a new user id", verdict.user)},
                       .has_lookup_failed = true},
         out);
    } else {
      dispatch(attempts_.at(id), out);
    }
  }
  if (verdict.has_changed) {
    verified_owners_.erase({verdict.user, verdict.submit_host});
  }
}

void Node::on(const AttemptReady& ready, Outbox& out) {
  if (const auto found = attempts_.find(ready.attempt);
      found != attempts_.end() && found->second.launch.node_role.position > 0) {
    out.to_job(ready.attempt.job.number, NodeReady{record_.name, ready.attempt});
  }
}

void Node::on(const Launch& launch, Outbox& out) {
  out.to_gateway(NodeOccupancy{record_.name, launch.owner, launch.attempt.job, true});
  dispatch(add(launch), out);
  keep_ticking(out);
}

void Node::on(const OtherNodesReady& ready, Outbox& out) {
  if (const auto found = attempts_.find(ready.attempt); found != attempts_.end()) {
    found->second.awaits_other_nodes = false;
    dispatch(found->second, out);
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

void Node::on(const Acknowledgement& acknowledgement, Outbox& out) {
  attempts_.erase(acknowledgement.attempt);
  tell_agent(acknowledgement, out);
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

void Node::on(const FaultPauseOver& /*recovered*/, Outbox& out) {
  fault_.reset();
  publish(out);
}

void Node::on(const NodeCommand& command, Outbox& out) {
  const Result<> applied = apply(command, out);
  const Response response = applied ? Response(Done{}) : Response(applied.error());
  out.to_all_queues(record_);
  publish(out, Receipt{command.caller, pack(response)});
}

Result<> Node::apply(const NodeCommand& command, Outbox& out) {
  const auto& [caller, request] = command;
  if (request.action == NodeAction::drain) {
    record_.drained_for = fmt::format("drained by {}{}{}", caller.user,
                                      request.note.empty() ? "" : ": ", request.note);
    return {};
  }
  if (request.action == NodeAction::annotate) {
    record_.remark = request.note;
    return {};
  }
  if (request.action == NodeAction::resume) {
    record_.drained_for.reset();
    record_.missing_accounts.clear();
    return {};
  }
  if (session_ && !is_silent()) {
    return fail(Fault::wrong_state,
                "node {} is alive; drain it, and stop it once its jobs have ended", record_.name);
  }
  if (request.action == NodeAction::abandon) {
    record_.unknown_attempts.clear();
    for (auto& [id, attempt] : attempts_) {
      write_off(attempt, fmt::format("{} gave up on node {}", caller.user, record_.name), out);
    }
    return {};
  }
  if (!attempts_.empty()) {
    return fail(Fault::wrong_state,
                "node {0} still has jobs; if it is dead, run 'drover abandon {0}'", record_.name);
  }
  record_.is_removed = true;
  return {};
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

void Node::write_off(Attempt& attempt, const std::string& why, Outbox& out) {
  if (attempt.is_reported) {
    return;
  }
  const AttemptId& id = attempt.launch.attempt;
  attempt.is_written_off = true;
  report(attempt, {id, {.reason = Reason::lost, .detail = why}}, out);
  if (session_ && attempt.is_with_agent) {
    kill_superseded(id, out);  // The connection may yet come back to life.
  }
}

void Node::kill_superseded(const AttemptId& superseded, Outbox& out) {
  superseded_.insert(superseded);
  tell_agent(StopOrder{.attempt = superseded, .is_superseded = true}, out);
}

void Node::dispatch(Attempt& attempt, Outbox& out) {
  if (!session_ || attempt.is_with_agent || attempt.is_reported ||
      has_unknown_attempt_of(attempt.launch.attempt.job)) {
    return;
  }
  const PreemptionRequest preemption =
      attempt.preemption ? attempt.preemption->preemption : PreemptionRequest{};
  // An agent forgets an attempt only once it is acknowledged. So if the incarnation is the same the
  // launch never arrived, and is safe to repeat; if not, the attempt may have run.
  if (attempt.launch.node_role.own().incarnation != incarnation_) {
    // A restoration leaves its attempts with no incarnation.
    write_off(attempt,
              attempt.launch.node_role.own().incarnation == Incarnation{}
                  ? fmt::format("it was gone from node {} when the store came back", record_.name)
                  : fmt::format("node {} restarted while the job was on it", record_.name),
              out);
  } else if (attempt.stop) {
    report(attempt, {attempt.launch.attempt, {.reason = Reason::cancelled}}, out);
  } else if (preemption.requeues()) {
    if (attempt.launch.node_role.position == 0) {  // The others wait to be stopped.
      report(
          attempt,
          {attempt.launch.attempt, {.reason = Reason::preempted, .detail = preemption.beneficiary}},
          out);
    }
  } else if (!attempt.awaits_other_nodes && !preemption.is_suspended && superseded_.empty()) {
    // A stray may hold cores that it was to lend to this one.
    LaunchOrder order = launch_order(attempt.launch);
    if (!add_owner_uid(order, out)) {
      return;
    }
    attempt.is_with_agent = true;
    tell_agent(std::move(order), out);
    forward_preemption(attempt, out);
    forward_signals(attempt, out);
  }
}

void Node::repeat_preemptions(Outbox& out) const {
  // Suspensions come before all that may need their cores.
  for (const bool is_suspended : {true, false}) {
    for (const auto& [id, attempt] : attempts_) {
      if (attempt.preemption && attempt.preemption->preemption.is_suspended == is_suspended) {
        forward_preemption(attempt, out);
      }
    }
  }
}

void Node::forward_preemption(const Attempt& attempt, Outbox& out) const {
  // Like a launch, a resumption waits until strays have given up their cores.
  if (attempt.is_with_agent && attempt.preemption &&
      (attempt.preemption->preemption.is_suspended || superseded_.empty())) {
    PreemptOrder order = *attempt.preemption;
    // A job is evicted on its first node. The others stay, since it may need them to save its
    // state.
    order.preemption.eviction =
        attempt.launch.node_role.position == 0 ? order.preemption.eviction : Eviction::none;
    tell_agent(order, out);
  }
}

void Node::report(Attempt& attempt, const AttemptResult& result, Outbox& out) const {
  if (std::exchange(attempt.is_reported, true)) {
    return;
  }
  NodeReport report{record_.name, result, attempt.has_begun};
  // Only the first node runs the script, so only it can say how that ended.
  if (Outcome& outcome = report.result.outcome;
      attempt.launch.node_role.position > 0 && !attempt.stop &&
      (outcome.reason == Reason::exited || outcome.reason == Reason::signalled)) {
    outcome.reason = Reason::lost;
    outcome.detail = fmt::format("its helper on node {} ended", record_.name);
  }
  out.to_gateway(NodeOccupancy{record_.name, attempt.launch.owner, result.attempt.job, false});
  out.to_job(result.attempt.job.number, std::move(report));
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

LaunchOrder Node::launch_order(const Launch& launch) const {
  // The job cannot end until this node reports on it, so its records are still there.
  JobDefinition job = reader_->definition(launch.attempt.job.number).value();
  JobSpec& spec = job.spec;
  const JobNumber number = number_of(job, launch.attempt.job);
  LaunchOrder order{.attempt = launch.attempt,
                    .owner = job.owner,
                    .name = std::move(spec.name),
                    .queue = std::move(spec.queue),
                    .account = spec.account,
                    .submit_host = std::move(job.submit_host),
                    .node_role = launch.node_role,
                    .extended_limit = spec.extended_limit(),
                    .warning = spec.warning,
                    .checkpoint = spec.checkpoint,
                    .cpu_limit = spec.cpu_limit,
                    .grace = spec.grace.value_or(kDefaultGrace),
                    .is_rerunnable = spec.rerunnable,
                    .command = std::move(spec.command),
                    .batch = job.batch,
                    .last_retired_job = reader_->last_retired_job(job.owner)};
  order.environment.bytes = reader_->attachment(job.owner, order.command.environment).value();
  if (order.command.script && launch.node_role.position == 0) {
    order.script = reader_->attachment(job.owner, *order.command.script).value();
  }
  if (job.revision > 0) {
    update_bound_variables(order.environment, spec);
  }
  if (spec.numbers_members) {
    fill_member_number(order, number);
  }
  return order;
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
  out.to_journal(NodeCommit{record_, std::move(receipt)}, kAtOnce);
  out.to_planner(NodeAvailability{record_.without_unknown_attempts(), incarnation_}, kAtOnce);
}

bool is_safe_to_give_up(const JobSpec& spec, bool is_being_stopped) {
  return spec.rerunnable ||
         (is_being_stopped && spec.resources.licences.empty() && spec.retries == 0);
}

}  // namespace drover
