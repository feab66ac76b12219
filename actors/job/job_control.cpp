// The part of Job that carries out people's commands, and makes way for a desktop's owner.

#include "actors/job/job_step.hpp"
#include "core/model/lifecycle.hpp"

namespace drover {
namespace {

Outcome cancelled_by(const Instruction& instruction) {
  const std::string& why = instruction.control.text;
  return {.reason = Reason::cancelled,
          .detail = "cancelled by " + instruction.caller.user + (why.empty() ? "" : ": " + why)};
}

tl::unexpected<Error> already_ended(const JobId& id) {
  return fail(Fault::wrong_state, "job {} has already ended", to_string(id));
}

bool is_for_running_jobs(Action action) {
  using enum Action;
  return action == signal || action == requeue || action == suspend || action == resume;
}

bool is_executing(const JobStatus& job) {
  return job.state == State::running || job.state == State::suspended;
}

Retime retime_of(const JobStatus& job, Time now) {
  const Allocation& allocation = job.allocation.value();
  const Duration limit = allocation.time_limit.value_or(kNoTimeLimit);
  const bool has_no_end = limit == kNoTimeLimit || job.is_paused || job.is_suspended_for_owner;
  return {allocation.id, limit,
          has_no_end ? kNoTimeLimit : std::max(limit - job.run_time(now).value(), Duration(0))};
}

Demands withdrawal(Demand demand) {
  demand.starts = 0;
  return {{std::move(demand)}};
}

}  // namespace

void Job::on(const Instruction& instruction, Step& step) {
  const Result<> obeyed = obey(instruction, step);
  // The planner's offer, or its refusal, brings the answer to a start.
  if (!obeyed || instruction.control.action != Action::start) {
    step.answer(instruction.caller, obeyed);
  }
}

Result<> Job::obey(const Instruction& instruction, Step& step) {
  const auto& [caller, control] = instruction;
  const auto& array = definition_.spec.array;
  DROVER_CHECK(check_may_change(caller, definition_));
  if (control.job.index && !(array && array->indexes.contains(*control.job.index))) {
    return unknown_job(control.job);
  }
  if (control.action == Action::collect) {
    return collect(instruction, step);
  }
  if (has_ended(status_.state)) {
    return already_ended(control.job);
  }
  if (control.action == Action::boost) {
    return boost(instruction, step);
  }
  if (control.action == Action::start) {
    return check_is_queued(control.job).map([&] {
      step.to_planner.emplace_back(Compulsion{instruction, demand_of(definition_, status_)});
    });
  }
  return is_for_running_jobs(control.action) ? obey_all_running(instruction, step)
                                             : obey_all(instruction, step);
}

std::vector<Job::Index> Job::named_by(const Control& control) const {
  std::vector<Index> named;
  const auto add_if_live = [&](Index index) {
    if (!index || !has_ended(members_.state_of(*index, status_).value_or(State::cancelled))) {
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

Result<> Job::obey_all(const Instruction& instruction, Step& step) {
  const Control& control = instruction.control;
  const std::vector<Index> named = named_by(control);
  if (named.empty()) {
    return control.members
               ? fail(Fault::wrong_state, "job {} has no such members that can still be changed",
                      to_string(control.job))
               : already_ended(control.job);
  }
  if (control.action != Action::cancel) {
    return change_holds(instruction, named, step);
  }
  for (const Index index : named) {
    index ? cancel(index, cancelled_by(instruction), control.grace, step)
          : cancel_all(cancelled_by(instruction), control.grace, step);
  }
  return {};
}

Result<> Job::boost(const Instruction& instruction, Step& step) {
  const auto& [caller, control] = instruction;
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

Result<> Job::obey_running(Index index, const Instruction& instruction, Step& step) {
  const auto& [caller, control] = instruction;
  const JobId id{definition_.number, index};
  const JobStatus* found = index ? members_.touched(*index) : &status_;
  if (found == nullptr || !is_executing(*found)) {
    return fail(Fault::wrong_state, "job {} is not running", to_string(id));
  }
  if (control.action == Action::signal) {
    step.tell_nodes(*found, SignalOrder{{id, found->attempts}, control.signal, control.recipients});
  } else if (control.action == Action::requeue) {
    if (definition_.spec.command.is_interactive ||
        (!definition_.spec.rerunnable && !control.is_forced)) {
      return fail(Fault::not_rerunnable, "job {} was submitted as one that must not run again",
                  to_string(id));
    }
    cancel(index, {.reason = Reason::requeued, .detail = "requeued by " + caller.user},
           control.grace, step);
  } else {
    change(index, step, [&](JobStatus& job) {
      lifecycle::pause(job, control.action == Action::suspend, step.now);
      step.tell_nodes(job, restraint_of(id, job).value());
      step.to_planner.emplace_back(retime_of(job, step.now));
    });
  }
  return {};
}

Result<> Job::obey_all_running(const Instruction& instruction, Step& step) {
  const Control& control = instruction.control;
  if (!status_.array || control.job.index) {
    return obey_running(control.job.index, instruction, step);
  }
  Result<> obeyed =
      fail(Fault::wrong_state, "no such member of job {} is running", to_string(control.job));
  for (const MemberIndex index : members_.on_nodes()) {
    if (!control.members || control.members->contains(index)) {
      Result<> one = obey_running(index, instruction, step);
      obeyed = obeyed ? obeyed : std::move(one);
    }
  }
  return obeyed;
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

void Job::on(const Displacement& displacement, Step& step) {
  const JobStatus* found = find_running(displacement.attempt);
  if (found == nullptr || !is_executing(*found) ||
      found->is_suspended_for_owner == displacement.is_suspended_for_owner) {
    return;
  }
  change(displacement.attempt.job.index, step, [&](JobStatus& job) {
    job.is_suspended_for_owner = displacement.is_suspended_for_owner;
    lifecycle::restrain(job, job.preemption.value_or(PreemptionRequest{}), step.now);
    step.to_planner.emplace_back(retime_of(job, step.now));
  });
}

void Job::on(const Revision& revision, Step& step) {
  if (revision.job.revision != definition_.revision) {
    step.ask_to_repeat(revision.caller);
  } else {
    step.answer(revision.caller, revise(revision, step));
  }
}

Result<> Job::revise(const Revision& revision, Step& step) {
  const Alteration& wish = revision.change;
  const JobId id{definition_.number};
  if (has_ended(status_.state)) {
    return already_ended(id);
  }
  if (status_.state_counts().on_nodes() > 0 && wish.needs_idle_job()) {
    return fail(Fault::wrong_state,
                "job {} has started, so only its name, time limit, priority, mail and running "
                "limit can change",
                to_string(id));
  }
  if (status_.state_counts().on_nodes() > 0 &&
      wish.time_limit > definition_.spec.time_limit.value_or(kNoTimeLimit)) {
    DROVER_CHECK(
        check_authority(revision.caller, Authority::site_operator, "give a running job more time"));
  }

  step.to_planner_first.emplace_back(withdrawal(demand_of(definition_, status_)));
  const Credentials was = step.commit.who;
  std::optional<JobDefinition> replaced;
  if (status_.attempts > 0 || (status_.array && status_.array->touched.total() > 0)) {
    // Dependencies cannot be altered, and there can be very many.
    replaced.emplace(definition_).spec.dependencies.clear();
  }
  definition_.spec = revision.job.spec;
  ++definition_.revision;
  ++unsettled_;
  step.commit.who = definition_.spec.credentials(definition_.owner);
  step.commit.redefined = Redefinition{definition_, was, std::move(replaced)};
  step.changed = true;
  step.note = was.queue == definition_.spec.queue
                  ? "altered by " + revision.caller.user
                  : fmt::format("moved from queue {} to {} by {}", was.queue,
                                definition_.spec.queue, revision.caller.user);
  if (wish.start_after) {
    status_.awaits_time = *wish.start_after > step.now;
    refresh_pending(step);
  }
  if (wish.time_limit) {
    retime(step);
  }
  return {};
}

void Job::retime(Step& step) {
  const auto set_limit = [&](Index index) {
    change(index, step, [&](JobStatus& job) {
      job.raised_limit.reset();
      if (is_executing(job)) {
        job.allocation.value().time_limit = definition_.spec.time_limit;
        job.preemption =
            job.preemption.value_or(PreemptionRequest{});  // So that the order is repeated.
        step.tell_nodes(job, restraint_of({definition_.number, index}, job).value());
        step.to_planner.emplace_back(retime_of(job, step.now));
      }
    });
  };
  status_.raised_limit.reset();
  set_limit(std::nullopt);
  std::ranges::for_each(members_.on_nodes(), set_limit);
}

void Job::on(const Revised& /*revised*/, Step& step) {
  --unsettled_;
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
