// The part of Job that carries out users' commands and alterations, and follows suspensions for a
// desktop's owner.

#include <utility>

#include "actors/job/job_step.hpp"
#include "core/base/assert.hpp"
#include "core/model/status/lifecycle.hpp"

namespace drover {
namespace {

Outcome cancelled_by(const JobCommand& command) {
  const std::string& why = command.control.text;
  return {.reason = Reason::cancelled,
          .detail = "cancelled by " + command.caller.user + (why.empty() ? "" : ": " + why)};
}

tl::unexpected<Error> already_ended(const JobId& id) {
  return fail(Fault::wrong_state, "job {} has already ended", to_string(id));
}

bool is_executing(const JobStatus& job) {
  return job.state == State::running || job.state == State::suspended;
}

TimeLimitChange time_limit_change_of(const JobStatus& job, Time now) {
  const Allocation& allocation = job.allocation.value();
  const Duration limit = allocation.time_limit.value_or(kNoTimeLimit);
  const bool has_no_end = limit == kNoTimeLimit || job.is_paused || job.is_suspended_for_owner;
  return {allocation.id, limit,
          has_no_end ? kNoTimeLimit : std::max(limit - job.run_time(now).value(), Duration(0))};
}

/// Takes a demand away from the planner, before a change to what the planner files it under.
Demands withdrawal(Demand demand) {
  demand.starts = 0;
  return {{std::move(demand)}};
}

}  // namespace

void Job::on(const JobCommand& command, Step& step) {
  const Result<> applied = apply(command, step);
  // A forced start is answered later, when the planner has made an offer or has refused.
  if (!applied || command.control.action != Action::start) {
    step.answer(command.caller, applied);
  }
}

Result<> Job::apply(const JobCommand& command, Step& step) {
  const auto& [caller, control] = command;
  const auto& array = definition_.spec.array;
  DROVER_CHECK(check_may_change(caller, definition_));
  if (control.job.index && !(array && array->indexes.contains(*control.job.index))) {
    return unknown_job(control.job);
  }
  if (has_ended(status_.state) && control.action != Action::collect) {
    return already_ended(control.job);
  }
  switch (control.action) {
    case Action::cancel:
    case Action::hold:
    case Action::release:
      return apply_to_live(command, step);
    case Action::signal:
    case Action::requeue:
    case Action::suspend:
    case Action::resume:
      return apply_to_running(command, step);
    case Action::boost:
      return boost(command, step);
    case Action::start:
      return check_is_queued(control.job).map([&] {
        step.to_planner.emplace_back(ForcedStart{command, demand_for(control.job)});
      });
    case Action::collect:
      return collect(command, step);
    case Action::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

std::vector<Job::Index> Job::named_by(const Control& control) const {
  std::vector<Index> named;
  const auto add_if_live = [&](Index index) {
    const State state =
        index ? members_.state_of(*index, status_).value_or(State::cancelled) : status_.state;
    const StateSet states = index ? StateSet{state} : status_.states();
    if (!(states & kLiveStates & control.states).empty()) {
      named.push_back(index);
    }
  };
  if (!control.members) {
    add_if_live(control.job.index);
  } else if (const auto& array = definition_.spec.array) {
    control.members->for_each([&](MemberIndex index) {
      if (array->indexes.contains(index)) {
        add_if_live(index);
      }
    });
  }
  return named;
}

Result<> Job::apply_to_live(const JobCommand& command, Step& step) {
  const Control& control = command.control;
  const std::vector<Index> named = named_by(control);
  if (named.empty()) {
    if (control.states != kAllStates && !control.members) {
      return fail(Fault::wrong_state, "job {} is no longer in the state that was selected",
                  to_string(control.job));
    }
    return control.members
               ? fail(Fault::wrong_state, "job {} has no such members that can still be changed",
                      to_string(control.job))
               : already_ended(control.job);
  }
  if (control.action != Action::cancel) {
    return change_holds(command, named, step);
  }
  for (const Index index : named) {
    index ? cancel(index, cancelled_by(command), control.grace, step)
          : cancel_all(cancelled_by(command), control.grace, step, control.states);
  }
  return {};
}

Result<> Job::boost(const JobCommand& command, Step& step) {
  const auto& [caller, control] = command;
  DROVER_CHECK(check_authority(caller, Authority::site_operator, "boost a job"));
  if (control.job.index || control.members) {
    return fail(Fault::invalid, "an array's members share one priority; name job {}",
                value_of(definition_.number));
  }
  if (const StateCounts state_counts = status_.state_counts();
      state_counts.live() == state_counts.on_nodes()) {
    return fail(Fault::wrong_state, "job {} has already started", to_string(control.job));
  }
  status_.boost = control.boost;
  step.changed = true;
  return {};
}

Result<> Job::apply_to_attempt(Index index, const JobCommand& command, Step& step) {
  const auto& [caller, control] = command;
  const JobId id{definition_.number, index};
  const JobStatus* found = index ? members_.touched(*index) : &status_;
  if (found == nullptr || !is_executing(*found)) {
    return fail(Fault::wrong_state, "job {} is not running", to_string(id));
  }
  if (control.action == Action::signal) {
    step.tell_nodes(
        *found,
        SignalOrder{{id, found->attempts}, control.signal, control.recipients, control.step});
  } else if (control.action == Action::requeue) {
    if (definition_.spec.command.is_interactive ||
        (!definition_.spec.rerunnable && !control.is_forced)) {
      return fail(Fault::not_rerunnable, "job {} was submitted as one that must not run again",
                  to_string(id));
    }
    if (found->settled) {
      return fail(Fault::wrong_state, "job {} has finished and delivered its output",
                  to_string(id));
    }
    // The hold takes effect once the job is queued again.
    if (control.holds && control.holds->by_user) {
      change(index, step, [](JobStatus& job) { job.is_held_by_user = true; });
    }
    cancel(index, {.reason = Reason::requeued, .detail = "requeued by " + caller.user},
           control.grace, step);
  } else {
    change(index, step, [&](JobStatus& job) {
      lifecycle::pause(job, control.action == Action::suspend, step.now);
      step.tell_nodes(job, preempt_order_of(id, job).value());
      step.to_planner.emplace_back(time_limit_change_of(job, step.now));
    });
  }
  return {};
}

Result<> Job::apply_to_running(const JobCommand& command, Step& step) {
  const Control& control = command.control;
  if (!status_.array || control.job.index) {
    return apply_to_attempt(control.job.index, command, step);
  }
  Result<> applied =
      fail(Fault::wrong_state, "no such member of job {} is running", to_string(control.job));
  for (const MemberIndex index : members_.on_nodes()) {
    if (!control.members || control.members->contains(index)) {
      Result<> one = apply_to_attempt(index, command, step);
      applied = applied ? applied : std::move(one);
    }
  }
  return applied;
}

Demand Job::demand_for(const JobId& id) const {
  const JobStatus* member = id.index ? members_.touched(*id.index) : &status_;
  return demand_of(definition_, status_,
                   member != nullptr ? member->request : reader_->status(id).value().request);
}

Result<> Job::check_is_queued(const JobId& id) const {
  if (status_.array && !id.index) {
    return fail(Fault::invalid, "job {0} is an array; name one member, as in {0}[1]",
                to_string(id));
  }
  const State state =
      id.index ? members_.state_of(*id.index, status_).value_or(State::cancelled) : status_.state;
  if (state != State::queued) {
    return fail(Fault::wrong_state, "job {} {}, and only a queued job can be started",
                to_string(id),
                has_ended(state) ? "has ended" : fmt::format("is {}", to_string(state)));
  }
  return {};
}

void Job::on(const DesktopSuspension& suspension, Step& step) {
  const JobStatus* found = find_running(suspension.attempt);
  if (found == nullptr || !is_executing(*found) ||
      found->is_suspended_for_owner == suspension.is_suspended_for_owner) {
    return;
  }
  change(suspension.attempt.job.index, step, [&](JobStatus& job) {
    job.is_suspended_for_owner = suspension.is_suspended_for_owner;
    lifecycle::apply_preemption(job, job.preemption.value_or(PreemptionRequest{}), step.now);
    step.to_planner.emplace_back(time_limit_change_of(job, step.now));
  });
}

void Job::on(const JobAlteration& alteration, Step& step) {
  if (alteration.job.revision != definition_.revision) {
    step.ask_to_repeat(alteration.caller);
  } else {
    step.answer(alteration.caller, alter(alteration, step));
  }
}

Result<bool> Job::check_while_running(const JobAlteration& alteration) const {
  const Alteration& asked = alteration.change;
  const StateCounts counts = status_.state_counts();
  if (counts.on_nodes() == 0) {
    return true;
  }
  const bool has_waiting_members = counts.live() > counts.on_nodes();
  if (asked.needs_idle_job() && !has_waiting_members) {
    return fail(Fault::wrong_state,
                "job {} has started, so only its name, time limit, priority, mail and running "
                "limit can change",
                value_of(definition_.number));
  }
  // A member that came back from its node would miss the verdict on them.
  if (asked.changes_dependencies()) {
    return fail(
        Fault::wrong_state,
        "array {} has running members; hold it, and change its dependencies once they have ended",
        value_of(definition_.number));
  }
  // Each running member of a sweep may have a limit of its own, which is below the array's.
  const bool may_give_time = definition_.spec.varies_by_row() ||
                             asked.time_limit > definition_.spec.time_limit.value_or(kNoTimeLimit);
  const Result<> allowed = asked.time_limit && may_give_time
                               ? check_authority(alteration.caller, Authority::site_operator,
                                                 "give a running job more time")
                               : Result<>{};
  DROVER_CHECK(has_waiting_members ? Result<>{} : allowed);
  return allowed.has_value();
}

void Job::keep_revision_of_running(Step& step) {
  for (const MemberIndex index : members_.on_nodes()) {
    change(index, step, [](JobStatus& member) { member.keeps_revision = true; });
    earlier_credentials_.try_emplace(definition_.revision, step.commit.who);
  }
}

void Job::drop_own_requests(const std::vector<std::string>& names, Step& step) {
  const auto drop = [&](Index index, const JobStatus& job) {
    if (!job.request.empty() && !is_on_node(job.state)) {
      change(index, step, [&](JobStatus& pending) {
        std::ranges::for_each(names, [&](const std::string& name) { pending.request.drop(name); });
      });
    }
  };
  drop(std::nullopt, status_);
  for (const MemberIndex index : members_.live()) {
    drop(index, *members_.touched(index));
  }
  members_.forget_rows();
}

Result<> Job::alter(const JobAlteration& alteration, Step& step) {
  const Alteration& asked = alteration.change;
  if (has_ended(status_.state)) {
    return already_ended({definition_.number});
  }
  DROVER_TRY(const bool reaches_running, check_while_running(alteration));
  if (status_.state_counts().on_nodes() > 0 && (asked.needs_idle_job() || !reaches_running)) {
    keep_revision_of_running(step);
    step.note_for_caller =
        fmt::format("the members that are running go on as they began{}",
                    asked.time_limit && reaches_running ? ", but with the new time limit" : "");
  }
  const std::string old_queue = definition_.spec.queue;
  const JobReferences old_references = references_of(definition_.spec);
  redefine(alteration.job.spec, step);
  step.note = old_queue == definition_.spec.queue
                  ? "altered by " + alteration.caller.user
                  : fmt::format("moved from queue {} to {} by {}", old_queue,
                                definition_.spec.queue, alteration.caller.user);
  if (asked.changes_dependencies()) {
    Redefinition& change = step.commit.redefined.value();
    change.job.dependencies_revision = definition_.dependencies_revision = definition_.revision;
    change.released = old_references;
    status_.awaits_dependencies = definition_.spec.depends_on_others();
    status_.has_impossible_dependency = false;
    refresh_pending(step);
  }
  if (asked.start_after) {
    status_.awaits_time = *asked.start_after > step.now;
    refresh_pending(step);
  }
  if (!asked.replaced.empty()) {
    drop_own_requests(asked.replaced, step);
  }
  if (asked.time_limit) {
    reaches_running ? apply_time_limit(step) : status_.raised_limit.reset();
  }
  return {};
}

void Job::redefine(JobSpec spec, Step& step) {
  step.to_planner_first.emplace_back(withdrawal(demand_of(definition_, status_)));
  const Credentials was = step.commit.who;
  std::optional<JobDefinition> replaced;
  if (status_.attempts > 0 || (status_.array && status_.array->touched.total() > 0)) {
    // What has already run keeps the old definition. That is stored without the dependencies, which
    // can be very many.
    replaced.emplace(definition_).spec.dependencies.clear();
  }
  std::string old_name = std::exchange(definition_.spec, std::move(spec)).name;
  ++definition_.revision;
  ++pending_alterations_;
  step.commit.who = definition_.spec.credentials(definition_.owner);
  step.commit.redefined =
      Redefinition{definition_, was, std::move(replaced), std::nullopt, std::move(old_name)};
  step.changed = true;
}

void Job::move_for(const Offer& offer, Step& step) {
  // The planner has dropped the job's whole demand for the sake of this offer.
  step.has_new_demand = true;
  const Demand demand = demand_of(definition_, status_);
  if (is_being_changed() || demand.starts == 0 ||
      std::ranges::none_of(demand.elsewhere, [&](const DemandElsewhere& other) {
        return other.who.queue == offer.other_queue;
      })) {
    step.to_planner.emplace_back(Release{offer.allocation.id});
    return;
  }
  JobSpec moved = definition_.spec;
  moved.move_to(offer.other_queue);
  step.note = fmt::format("moved from queue {} to {}, which had room first", definition_.spec.queue,
                          moved.queue);
  redefine(std::move(moved), step);
  held_offer_ = std::make_unique<Allocation>(offer.allocation);
}

void Job::apply_time_limit(Step& step) {
  const auto set_limit = [&](Index index) {
    change(index, step, [&](JobStatus& job) {
      job.raised_limit.reset();
      if (is_executing(job)) {
        job.allocation.value().time_limit = definition_.spec.time_limit;
        // A job with a preemption request has its order sent again after a restart.
        job.preemption = job.preemption.value_or(PreemptionRequest{});
        step.tell_nodes(job, preempt_order_of({definition_.number, index}, job).value());
        step.to_planner.emplace_back(time_limit_change_of(job, step.now));
      }
    });
  };
  status_.raised_limit.reset();
  set_limit(std::nullopt);
  std::ranges::for_each(members_.on_nodes(), set_limit);
}

void Job::on(const AlterationCommitted& /*altered*/, Step& step) {
  --pending_alterations_;
  if (const std::unique_ptr<Allocation> held = std::move(held_offer_)) {
    on(Offer{std::move(*held)}, step);
    step.was_offered = false;  // The planner has no demand from which it could have taken this.
  }
  step.has_new_demand = true;
}

void Job::on(const Reorder& reorder, Step& step) {
  if (status_.state_counts()[State::queued] == 0) {
    step.answer(reorder.caller, fail(Fault::wrong_state, "job {} is no longer queued",
                                     value_of(definition_.number)));
    return;
  }
  step.to_planner_first.emplace_back(withdrawal(demand_of(definition_, status_)));
  status_.queued_since = reorder.since;
  step.changed = step.has_new_demand = true;
  step.note = "moved in line by " + reorder.caller.user;
  if (reorder.next) {
    step.to_job = {*reorder.next, {reorder.caller, reorder.next_since}};
  } else {
    step.answer(reorder.caller, {});
  }
}

Result<> check_may_change(const Caller& caller, const JobDefinition& job) {
  if (caller.owns(job) || caller.authority != Authority::user) {
    return {};
  }
  if (caller.user != job.owner) {
    return fail(Fault::forbidden, "job {} belongs to {}", value_of(job.number), job.owner);
  }
  return fail(Fault::forbidden,
              "job {0} belongs to an earlier user of the name {1}; if that was you, ask a manager "
              "to run 'drover user keep {1}'",
              value_of(job.number), job.owner);
}

}  // namespace drover
