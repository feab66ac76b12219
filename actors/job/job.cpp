#include "actors/job/job.hpp"

#include <algorithm>
#include <utility>

#include "actors/job/job_step.hpp"
#include "core/model/common/constraint.hpp"
#include "core/model/status/array_summary.hpp"
#include "core/model/status/lifecycle.hpp"
#include "core/protocol/notice.hpp"

namespace drover {
namespace {

/// How many attempts could start now, within an array's limit on running members.
uint32_t startable(const JobSpec& spec, const JobStatus& status) {
  const StateCounts state_counts = status.state_counts();
  int64_t starts = state_counts[State::queued] - status.launched_ahead();
  if (status.array && status.array->next) {
    starts = std::min<int64_t>(starts, status.array->next->count);
  }
  if (spec.array && spec.array->max_running) {
    starts = std::min(starts,
                      *spec.array->max_running - state_counts.on_nodes() - status.launched_ahead());
  }
  return static_cast<uint32_t>(std::max<int64_t>(starts, 0));
}

/// An array's members share one definition, so it changes its queue only while none is on a node.
bool may_move(const JobSpec& spec, const JobStatus& status) {
  return !spec.other_queues.empty() &&
         status.state_counts().on_nodes() + status.launched_ahead() == 0;
}

/// `choice` is the JobSpec itself, or one of its other queues.
template <class Choice>
Needs needs_of(const Choice& choice, const JobSpec& spec, const JobStatus& status) {
  const OwnRequest& own = status.next_request();
  const std::optional<Duration> time_limit = std::max(status.raised_limit, own.time_limit);
  Needs needs{.footprint = own.totals.empty() ? footprint_of(choice.resources)
                                              : footprint_of(own.applied_to(choice.resources)),
              .time_limit = time_limit.value_or(choice.time_limit.value_or(kNoTimeLimit)),
              .own_priority = spec.priority,
              .boost = status.boost,
              .deadline = spec.deadline.value_or(kNever),
              .reservation = spec.reservation,
              .is_rerunnable = spec.rerunnable,
              .may_extend = choice.overrun == Overrun::extend};
  if (spec.needs_current_agent()) {
    for (Part& part : needs.footprint.parts) {
      part.properties.emplace_back(kCurrentAgent);
    }
  }
  return needs;
}

bool ended_by_itself(Reason reason) {
  return reason == Reason::exited || reason == Reason::signalled || reason == Reason::time_limit;
}

/// Whether the report of an attempt's first node shows that the script ran.
bool shows_start(const NodeReport& report) {
  const Outcome& outcome = report.result.outcome;
  return outcome.usage || ended_by_itself(outcome.reason) ||
         (outcome.reason == Reason::lost && report.had_begun);
}

}  // namespace

Job::Job(const JobReader& reader, JobDefinition definition, JobStatus status, Members members)
    : reader_(&reader),
      definition_(std::move(definition)),
      status_(std::move(status)),
      members_(std::move(members)) {}

std::optional<Job> Job::load(const JobReader& reader, JobNumber number) {
  auto definition = reader.definition(number);
  auto status = reader.record({number});
  if (!definition || !status) {
    return std::nullopt;
  }
  Members members;
  if (status->array && !has_ended(status->state)) {
    members = Members(reader, number, *status->array);
  }
  return Job(reader, std::move(*definition), std::move(*status), std::move(members));
}

bool Job::is_active() const {
  // Loading an array means reading all its members' records, so one that has any stays in memory.
  const bool has_members = status_.array && status_.array->touched.total() > 0;
  return pending_alterations_ > 0 || !deferred_.empty() || is_on_node(status_.state) ||
         status_.ahead || (has_members && !has_ended(status_.state));
}

void Job::handle(const JobMessage& message, Time now, Outbox& out) {
  if (defer(message, out) || postpone(message, now, out)) {
    return;
  }
  const std::optional<LaunchOutcome> start = start_implied_by(message);
  if (start) {
    take_step(*start, now, out);
  }
  if (const auto* report = std::get_if<NodeReport>(&message);
      start && report != nullptr && report->result.outcome.reason == Reason::lost) {
    // Most likely it never ran, so it does not count as one of the job's losses.
    NodeReport requeue = *report;
    requeue.result.outcome.reason = Reason::requeued;
    take_step(requeue, now, out);
  } else {
    take_step(message, now, out);
  }
  if (postponed_.empty() && has_too_many_failures(status_, definition_.spec)) {
    postpone(RecallLaunches{}, now, out);
  }
  handle_postponed(now, out);
}

void Job::take_step(const JobMessage& message, Time now, Outbox& out) {
  const JobStatus before = status_;
  Step step{.now = now, .commit = {.who = definition_.spec.credentials(definition_.owner)}};
  std::visit([&](const auto& held) { on(held, step); }, message);
  hold_if_failing(step);
  publish(before, step, out);
}

bool Job::defer(const JobMessage& message, Outbox& out) {
  constexpr size_t kFewNodes = 2;
  const auto* report = std::get_if<NodeReport>(&message);
  const auto* ready = std::get_if<NodeReady>(&message);
  if (report == nullptr && ready == nullptr) {
    return false;
  }
  const JobStatus* job = find_running(report != nullptr ? report->result.attempt : ready->attempt);
  if (job == nullptr || job->allocation.value().shares.size() <= kFewNodes) {
    return false;
  }
  if (deferred_.empty()) {
    out.to_job(definition_.number, ReportsDue{});
  }
  report != nullptr ? deferred_.emplace_back(*report) : deferred_.emplace_back(*ready);
  return true;
}

void Job::on(const ReportsDue& /*due*/, Step& step) {
  for (const auto& message : std::exchange(deferred_, {})) {
    std::visit([&](const auto& held) { on(held, step); }, message);
  }
}

void Job::handle_unknown(const JobMessage& message, Outbox& out) {
  if (const auto* offer = std::get_if<Offer>(&message)) {
    out.to_planner(Release{offer->allocation.id}, kAtOnce);
    if (offer->forced_by) {
      handle_unknown(*offer->forced_by, out);
    }
  } else if (const auto* alteration = std::get_if<JobAlteration>(&message)) {
    out.answer(alteration->caller.request, unknown_job({alteration->job.number}).value());
  } else if (const auto* reorder = std::get_if<Reorder>(&message)) {
    out.answer(reorder->caller.request, Error{Fault::wrong_state, "one of the jobs has ended"});
  } else if (const auto* retry = std::get_if<JobRetry>(&message)) {
    out.to_journal(RetryDone{retry->job}, kAtOnce);
  } else if (const auto* late = std::get_if<LateFiles>(&message)) {
    out.to_node(late->node, Acknowledgement{late->attempt}, kAtOnce);
  } else if (const auto* settlement = std::get_if<Settlement>(&message)) {
    out.answer(settlement->caller.request, unknown_job(settlement->attempt.job).value());
  } else if (const auto* command = std::get_if<JobCommand>(&message)) {
    const Error unknown = unknown_job(command->control.job).value();
    // The journal gathers the answers to the parts of a request.
    command->caller.part
        ? out.to_journal(Receipt{command->caller, pack(Response(unknown))}, kAtOnce)
        : out.answer(command->caller.request, unknown);
  }
}

JobStatus* Job::find_running(const AttemptId& attempt) {
  JobStatus* job = find(attempt.job.index);
  return job != nullptr && is_on_node(job->state) && job->attempts == attempt.number ? job
                                                                                     : nullptr;
}

JobStatus* Job::find(Index index) {
  if (has_ended(status_.state) || index.has_value() != status_.array.has_value()) {
    return nullptr;
  }
  return index ? members_.touch(*index, definition_.spec, status_) : &status_;
}

void Job::record(const JobStatus& before, Step& step) {
  const JobId id{definition_.number};
  const JobSpec& spec = definition_.spec;
  Commit& commit = step.commit;
  if (step.changed) {
    // A job that has ended can still change, when its kept files are collected or it is retried.
    const bool was_live = !has_ended(before.state) || commit.reopened;
    status_.revision = definition_.revision;
    if (status_.array && was_live) {
      summarise_array(status_, spec, step.now);
      members_.choose_next(spec, *status_.array);
    }
    if (status_.state == State::queued &&
        (before.state == State::held || before.state == State::waiting || commit.reopened)) {
      status_.queued_since = step.now;
    }
    commit.changes.push_back({id, before.state, status_});
    if (status_.state != before.state ||
        dependency_status_of(status_) != dependency_status_of(before) || !step.note.empty()) {
      commit.events.emplace_back(event_of(id, status_, step.now)).note = std::move(step.note);
    }
    commit.campaign = spec.campaign;
    commit.is_mailed = was_live && calls_for_mail(definition_, before, status_);
    commit.count_change = status_.state_counts();
    commit.count_change -= before.state_counts();
    if (was_live && has_ended(status_.state)) {
      commit.released = references_of(spec);
      if (status_.array) {
        commit.charges.push_back(charge_of(status_, eligible_since(), step.now));
      }
    }
  }
}

void Job::publish(const JobStatus& before, Step& step, Outbox& out) {
  record(before, step);
  const JobSpec& spec = definition_.spec;
  Commit& commit = step.commit;
  if (commit.redefined && commit.redefined->was.queue != spec.queue) {
    const int64_t live = status_.state_counts().live();
    out.to_queue(commit.redefined->was.queue, JobsLeft{definition_.owner, live});
    out.to_queue(spec.queue, JobsLeft{definition_.owner, -live});
  }
  const int64_t departed = commit.count_change.ended();
  if (departed != 0) {
    // This goes before the commit, so that whoever hears of the end finds room in the queue.
    out.to_queue(spec.queue, JobsLeft{definition_.owner, departed});
  }
  if (step.changed || commit.receipt) {
    out.to_journal(std::move(commit), kAtOnce);
  }
  if (step.retry_done) {
    out.to_journal(*step.retry_done, kAtOnce);
  }
  if (step.delivery_wanted) {
    // The journal passes it on after the commit, which the helper has to read.
    out.to_journal(*step.delivery_wanted, kAtOnce);
  }
  for (const auto& [node, message] : step.to_nodes) {
    out.to_node(node, message, kAtOnce);
  }

  for (const PlannerMessage& message : step.to_planner_first) {
    out.to_planner(message, kAtOnce);
  }
  update_demand(before, step, out);
  for (const PlannerMessage& message : step.to_planner) {
    out.to_planner(message, kAtOnce);
  }
  if (step.to_job) {
    out.to_job(step.to_job->first, step.to_job->second);
  }
  if (step.unrecorded_answer) {
    out.to_gateway(*step.unrecorded_answer);
  }
}

void Job::update_demand(const JobStatus& before, const Step& step, Outbox& out) {
  const JobSpec& spec = definition_.spec;
  if (status_.next_request() != before.next_request() && !has_ended(status_.state)) {
    // Offers for the old request may be on their way, and none of them must be taken.
    Demand old = demand_of(definition_, before);
    old.starts = 0;
    out.to_planner(Demands{{std::move(old)}}, kAtOnce);
    out.to_planner(AlterationCommitted{definition_.number}, kAtOnce);
    ++pending_alterations_;
  }
  // The planner subtracts its own offers from the job's demand. Offers that are still on their way
  // can leave it with too many starts, but never with too few. So after an offer it needs a
  // correction only if the job can start nothing more, or has found more that it can start.
  const uint32_t starts = startable(spec, status_);
  const uint32_t earlier = startable(spec, before);
  const bool has_demand_changed = step.has_new_demand || starts != earlier ||
                                  status_.boost != before.boost ||
                                  status_.raised_limit != before.raised_limit ||
                                  may_move(spec, status_) != may_move(spec, before);
  if (!is_being_changed() &&
      (step.was_offered ? starts == 0 || starts >= earlier : has_demand_changed)) {
    out.to_planner(Demands{{demand_of(definition_, status_)}}, kAtOnce);
  }
}

void Job::on(const Offer& offer, Step& step) {
  if (!offer.other_queue.empty()) {
    move_for(offer, step);
    return;
  }
  step.was_offered = !offer.forced_by;
  Index index = offer.forced_by ? offer.forced_by->control.job.index : std::nullopt;
  // The timer for this may be late, or the job may have been queued again since it ran out.
  if (is_too_late(step.now)) {
    cancel_for_late_start(step);
  }
  bool may_start = !is_being_changed() && startable(definition_.spec, status_) > 0;
  if (offer.forced_by) {
    const Result<> ready = check_is_queued(offer.forced_by->control.job);
    may_start = ready && pending_alterations_ == 0;
    ready && !may_start ? step.ask_to_repeat(offer.forced_by->caller)
                        : step.answer(offer.forced_by->caller, ready);
  } else if (may_start && status_.array) {
    index = members_.next_to_start(definition_.spec, *status_.array);
    may_start = index.has_value();
    step.changed = true;
  }
  if (!may_start) {
    step.to_planner.emplace_back(Release{offer.allocation.id});
    return;
  }
  if (offer.allocation.chain) {
    launch_ahead(index, offer, step);
    return;
  }
  change(index, step, [&](JobStatus& job) {
    lifecycle::start(job, offer.allocation, step.now);
    for (size_t position = 0; position < offer.allocation.shares.size(); ++position) {
      step.to_nodes.emplace_back(
          offer.allocation.shares[position].node,
          launch_of({definition_.number, index}, definition_.owner, job, position));
    }
  });
}

bool Job::is_too_late(Time now) const {
  return definition_.spec.start_before.value_or(kNever) <= now && !has_ended(status_.state);
}

void Job::on(const Preempt& order, Step& step) {
  if (held_offer_ && held_offer_->id == order.allocation) {
    held_offer_.reset();
    step.to_planner.emplace_back(Release{order.allocation});
    return;
  }
  const Index index = members_.holder_of(order.allocation);
  const JobStatus* found = find(index);
  if (found == nullptr || (found->state != State::running && found->state != State::suspended) ||
      found->allocation.value().id != order.allocation) {
    return;  // The attempt is ending anyway, and the planner will hear of that.
  }
  change(index, step, [&](JobStatus& job) {
    lifecycle::apply_preemption(job, order.preemption, step.now);
    step.tell_nodes(job, preempt_order_of({definition_.number, index}, job).value());
  });
  if (order.preemption.is_suspended) {
    step.to_planner.emplace_back(Suspended{order.allocation});
  }
}

void Job::on(const NodeReady& ready, Step& step) {
  const JobStatus* job = find_running(ready.attempt);
  if (job == nullptr || job->state == State::exiting) {
    return;
  }
  const std::vector<NodeShare>& shares = job->allocation.value().shares;
  std::set<std::string>& nodes = ready_nodes_[ready.attempt];
  if (nodes.insert(ready.node).second && nodes.size() + 1 == shares.size()) {
    step.to_nodes.emplace_back(shares.front().node, OtherNodesReady{ready.attempt});
  }
}

void Job::on(const StartQuery& query, Step& step) {
  const auto ask_node = [&](Index index) {
    const JobStatus* job = index ? members_.touched(*index) : &status_;
    if (job != nullptr && is_on_node(job->state) && !job->has_started()) {
      step.to_nodes.emplace_back(job->allocation.value().shares.front().node,
                                 StartWatch{{{definition_.number, index}, job->attempts}});
    }
  };
  if (status_.array && !query.member) {
    std::ranges::for_each(members_.on_nodes(), ask_node);
  } else {
    ask_node(query.member);
  }
}

void Job::on(const AttemptBegan& began, Step& step) {
  if (const JobStatus* found = find_running(began.attempt);
      found != nullptr && !found->has_started()) {
    change(began.attempt.job.index, step, [](JobStatus& job) { job.is_start_unconfirmed = false; });
    step.note = status_.array ? "" : kBeganToRun;
  }
}

void Job::on(const NodeReport& report, Step& step) {
  const AttemptId& attempt = report.result.attempt;
  if (find_running(attempt) == nullptr) {
    return;
  }
  ready_nodes_.erase(attempt);
  change(attempt.job.index, step, [&](JobStatus& job) {
    const Allocation& allocation = job.allocation.value();
    const bool is_stopping = job.state == State::exiting;
    step.to_nodes.emplace_back(report.node, Acknowledgement{attempt});
    const size_t position = allocation.position_of(report.node).value();
    if (position == 0 && shows_start(report)) {
      job.is_start_unconfirmed = false;
    }
    // Each node is released as soon as it reports, so that a stuck node keeps no other idle.
    const bool was_last = lifecycle::vacate(job, position, report.result, step.now);
    Release release{.allocation = allocation.id, .node = report.node, .ended = job.ended};
    if (was_last) {
      release.ran = ended_by_itself(job.outcome.reason) ? job.run_time(step.now) : std::nullopt;
      if (auto earlier = lifecycle::finish(
              job, definition_.spec, step.now,
              job.outcome.reason == Reason::memory_limit ? more_memory_for(job) : std::nullopt)) {
        charge(attempt.job.index, *earlier, charge_of_earlier(*earlier), step);
        step.commit.earlier_attempts.push_back({attempt.job, std::move(*earlier)});
      }
      // The planner knows one time limit for all of an array's members, so a raised limit applies
      // to them all.
      status_.raised_limit = std::max(status_.raised_limit, job.raised_limit);
    } else if (!is_stopping) {
      step.tell_nodes(job, StopOrder{attempt});
    }
    step.to_planner.emplace_back(std::move(release));
  });
}

void Job::on(const UnknownAttemptSeen& seen, Step& step) {
  change(seen.job.index, step, [&](JobStatus& job) {
    lifecycle::add_system_hold(job, SystemHold::may_have_run);
    step.note = fmt::format("held, since {} started on {} after the backup", to_string(seen.job),
                            seen.node);
  });
}

void Job::cancel(Index index, const Outcome& why, std::optional<Duration> grace, Step& step) {
  change(index, step, [&](JobStatus& job) {
    lifecycle::cancel(job, why, grace, step.now);
    if (job.state == State::exiting) {
      const AttemptId attempt{{definition_.number, index}, job.attempts};
      step.tell_nodes(job, StopOrder{attempt, grace});
    }
  });
}

void Job::cancel_all(const Outcome& why, std::optional<Duration> grace, Step& step,
                     StateSet states) {
  if (!status_.array) {
    if (states.contains(status_.state)) {
      cancel(std::nullopt, why, grace, step);
    }
    return;
  }
  ArrayTally& tally = *status_.array;
  const bool has_live_untouched = !has_ended(tally.untouched_state);
  // An array of which only a part is cancelled gets its outcome from its members.
  if (states == kAllStates ||
      (has_live_untouched && tally.untouched > 0 && states.contains(tally.untouched_state))) {
    tally.untouched_state = State::cancelled;
    // Untouched members that were cancelled earlier keep their cause, which is the array's unless
    // they have a detail of their own.
    if (has_live_untouched || tally.untouched == 0 || !tally.skip_detail.empty()) {
      status_.outcome.reason = why.reason;
      status_.outcome.detail = why.detail;
    }
    status_.outcome.skip = has_live_untouched ? why.skip : status_.outcome.skip;
    step.changed = true;
  }
  for (const MemberIndex index : members_.live()) {
    if (states.contains(members_.touched(index)->state)) {
      cancel(index, why, grace, step);
    }
  }
}

void Job::charge(Index index, const JobStatus& attempt, Charge charge, Step& step) {
  charge.member = index;
  if (!attempt.keeps_revision) {
    step.commit.charges.push_back(charge);
    return;
  }
  const auto [known, is_new] = earlier_credentials_.try_emplace(attempt.revision);
  if (is_new) {
    known->second =
        reader_->as_of(definition_, attempt.revision).spec.credentials(definition_.owner);
  }
  step.commit.earlier_charges.push_back({known->second, charge});
}

void Job::change_all(Step& step, const std::function<void(JobStatus&)>& edit) {
  change(std::nullopt, step, std::cref(edit));
  for (const MemberIndex index : members_.live()) {
    change(index, step, std::cref(edit));
  }
  if (status_.array) {
    edit(status_);
    step.changed = true;
  }
}

void Job::refresh_pending(Step& step) {
  change_all(step, [](JobStatus& /*job*/) {});
}

Demand demand_of(const JobDefinition& definition, const JobStatus& status) {
  const JobSpec& spec = definition.spec;
  Demand demand{.job = definition.number,
                .who = spec.credentials(definition.owner),
                .needs = needs_of(spec, spec, status),
                .since = status.queued_since.value_or(definition.submitted),
                .starts = startable(spec, status),
                .position = spec.queue_position};
  if (may_move(spec, status)) {
    for (const QueueChoice& other : spec.other_queues) {
      demand.elsewhere.push_back(
          {other.position,
           {definition.owner, spec.group, other.account, other.queue, other.qos},
           needs_of(other, spec, status)});
    }
  }
  return demand;
}

Demand demand_of(const JobDefinition& definition, JobStatus status, const OwnRequest& request) {
  if (status.array) {
    status.array->next = {
        request, status.array->next ? std::max(status.array->next->count, 1U) : UINT32_MAX};
  }
  return demand_of(definition, status);
}

Launch launch_of(const JobId& id, const std::string& owner, const JobStatus& status,
                 size_t position) {
  const std::vector<NodeShare>& shares = status.allocation.value().shares;
  NodeRole node_role{.position = static_cast<uint32_t>(position),
                     .nodes = static_cast<uint32_t>(shares.size()),
                     .shares = position == 0 ? shares : std::vector{shares[position]},
                     .is_first_run = status.is_first_run(),
                     .time_limit = status.allocation->time_limit,
                     .checkpoints = status.checkpoints,
                     .started = status.started.value(),
                     .failures = status.failures};
  for (const NodeShare& share : shares) {
    node_role.slots += share.slots;
  }
  Launch launch{{id, status.attempts}, owner,           std::move(node_role),
                std::nullopt,          status.revision, status.request};
  if (const std::optional<AllocationId> chain = status.allocation->chain) {
    launch.link = ChainLink{*chain, status.allocation->id};
  }
  return launch;
}

std::optional<PreemptOrder> preempt_order_of(const JobId& id, const JobStatus& status) {
  if (!status.preemption) {
    return std::nullopt;
  }
  PreemptOrder order{
      {id, status.attempts}, *status.preemption, status.allocation.value().time_limit};
  order.preemption.is_suspended = order.preemption.is_suspended || status.is_paused;
  return order;
}

}  // namespace drover
