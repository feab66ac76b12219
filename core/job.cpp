#include "core/job.hpp"

#include <algorithm>

#include "core/lifecycle.hpp"

namespace drover {
namespace {

uint32_t startable(const JobSpec& spec, const JobStatus& status) {
  const Census census = status.census();
  int64_t starts = census[State::queued];
  if (spec.array && spec.array->max_running) {
    starts = std::min(starts, *spec.array->max_running - census.on_nodes());
  }
  return static_cast<uint32_t>(std::max<int64_t>(starts, 0));
}

using NodeMessages = std::vector<std::pair<std::string, NodeMessage>>;

void stop_everywhere(const JobStatus& job, const StopOrder& order, NodeMessages& to_nodes) {
  for (const Share& share : job.allocation.value().shares) {
    if (!share.is_vacated) {
      to_nodes.emplace_back(share.node, order);
    }
  }
}

bool has_run_its_course(Reason reason) {
  return reason == Reason::exited || reason == Reason::signalled || reason == Reason::time_limit;
}

Outcome cancelled_by(const Caller& caller) {
  return {.reason = Reason::cancelled, .detail = "cancelled by " + caller.user};
}

Result<> check_may_release(const JobStatus& job, const JobId& id, const Instruction& instruction) {
  if (job.is_held_by_operator && instruction.control.action == Action::release &&
      instruction.caller.authority == Authority::user) {
    return fail(Fault::forbidden, "an operator has put job {} on hold; ask one to release it",
                to_string(id));
  }
  return {};
}

void set_hold(JobStatus& job, const Instruction& instruction, const std::string& owner) {
  job.held = instruction.control.action == Action::hold;
  job.is_held_by_operator =
      job.held && (job.is_held_by_operator || instruction.caller.user != owner);
}

tl::unexpected<Error> already_ended(const JobId& id) {
  return fail(Fault::wrong_state, "job {} has already ended", to_string(id));
}

}  // namespace

/// What handling one message has produced so far.
struct Job::Step {
  Time now;
  Commit commit;
  bool changed = false;
  bool was_offered = false;
  std::optional<PlannerMessage> to_planner;
  NodeMessages to_nodes;
};

Job::Job(JobDefinition definition, JobStatus status, Members members)
    : definition_(std::move(definition)),
      status_(std::move(status)),
      members_(std::move(members)) {}

std::optional<Job> Job::load(const Archive& archive, JobNumber number) {
  auto definition = archive.definition(number);
  auto status = archive.record({number});
  if (!definition || !status) {
    return std::nullopt;
  }
  Members members;
  if (status->array && !has_ended(status->state)) {
    members = Members(archive, number, *status->array);
  }
  return Job(std::move(*definition), std::move(*status), std::move(members));
}

bool Job::is_active() const {
  // Loading an array costs in proportion to its touched members, so it stays once it has any.
  const bool has_members = status_.array && status_.array->touched.total() > 0;
  return is_on_node(status_.state) || (has_members && !has_ended(status_.state));
}

void Job::handle(const JobMessage& message, Time now, Outbox& out) {
  const JobStatus before = status_;
  Step step{.now = now, .commit = {.who = definition_.spec.credentials(definition_.owner)}};
  std::visit([&](const auto& held) { on(held, step); }, message);
  publish(before, step, out);
}

void Job::handle_unknown(const JobMessage& message, Outbox& out) {
  if (const auto* offer = std::get_if<Offer>(&message)) {
    out.to_planner(Release{offer->allocation.id}, kAtOnce);
  } else if (const auto* instruction = std::get_if<Instruction>(&message)) {
    out.answer(instruction->caller.request, unknown_job(instruction->control.job).value());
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

template <class Edit>
void Job::change(Index index, Step& step, Edit edit) {
  JobStatus* job = find(index);
  if (job == nullptr) {
    return;
  }
  const State was = job->state;
  const bool had_started = job->attempts > 0;
  edit(*job);
  if (!has_ended(job->state) && !is_on_node(job->state)) {
    job->state = pending_state(*job, status_);
  }
  step.changed = true;
  if (index) {
    const JobId id{definition_.number, index};
    step.commit.changes.push_back({id, was, *job});
    if (job->state != was) {
      step.commit.events.push_back(event_of(id, *job, step.now));
    }
    members_.account(*index, was, had_started, status_);
  }
}

void Job::publish(const JobStatus& before, Step& step, Outbox& out) {
  const JobId id{definition_.number};
  const JobSpec& spec = definition_.spec;
  Commit& commit = step.commit;
  if (step.changed) {
    if (status_.array) {
      summarise(status_, spec, step.now);
    }
    if (status_.state == State::queued &&
        (before.state == State::held || before.state == State::waiting)) {
      status_.queued_since = step.now;
    }
    commit.changes.push_back({id, before.state, status_});
    if (status_.state != before.state || standing_of(status_) != standing_of(before)) {
      commit.events.push_back(event_of(id, status_, step.now));
    }
    commit.census_change = status_.census();
    commit.census_change -= before.census();
    if (has_ended(status_.state)) {
      commit.released = holdings_of(spec);
    }
  }
  const int64_t departed = commit.census_change.ended();
  if (departed > 0) {
    // Ahead of the commit, so that whoever is told of the end finds room in the queue.
    out.to_queue(spec.queue, Departure{definition_.owner, departed});
  }
  if (step.changed || commit.receipt) {
    out.to_journal(std::move(commit), kAtOnce);
  }
  for (const auto& [node, message] : step.to_nodes) {
    out.to_node(node, message, kAtOnce);
  }

  // The planner counts its own offers. Those in flight can leave it with too many starts, never too
  // few, so it needs correcting only on a refusal or when none are left.
  const uint32_t starts = startable(spec, status_);
  if (step.was_offered ? starts == 0
                       : starts != startable(spec, before) || status_.boost != before.boost ||
                             status_.raised_limit != before.raised_limit) {
    out.to_planner(Demands{{demand_of(definition_, status_)}}, kAtOnce);
  }
  if (step.to_planner) {
    out.to_planner(*step.to_planner, kAtOnce);
  }
}

void Job::on(const Offer& offer, Step& step) {
  step.was_offered = true;
  if (startable(definition_.spec, status_) == 0) {
    step.to_planner = Release{offer.allocation.id};
    return;
  }
  const Index index =
      status_.array ? members_.next_to_start(definition_.spec, *status_.array) : std::nullopt;
  change(index, step, [&](JobStatus& job) {
    lifecycle::start(job, offer.allocation, step.now);
    for (size_t position = 0; position < offer.allocation.shares.size(); ++position) {
      step.to_nodes.emplace_back(
          offer.allocation.shares[position].node,
          launch_of({definition_.number, index}, definition_.owner, job, position));
    }
  });
}

void Job::on(const Restrain& restrain, Step& step) {
  const Index index = members_.holder_of(restrain.allocation);
  const JobStatus* found = find(index);
  if (found == nullptr || (found->state != State::running && found->state != State::suspended) ||
      found->allocation.value().id != restrain.allocation) {
    return;  // It is leaving anyway, and the planner hears of that.
  }
  change(index, step, [&](JobStatus& job) {
    lifecycle::restrain(job, restrain.restraint, step.now);
    for (const Share& share : job.allocation.value().shares) {
      step.to_nodes.emplace_back(
          share.node,
          RestrainOrder{{{definition_.number, index}, job.attempts}, restrain.restraint});
    }
  });
  if (restrain.restraint.is_suspended) {
    step.to_planner = Suspended{restrain.allocation};
  }
}

void Job::on(const NodeReady& ready, Step& step) {
  const JobStatus* job = find_running(ready.attempt);
  if (job == nullptr || job->state == State::exiting) {
    return;
  }
  const std::vector<Share>& shares = job->allocation.value().shares;
  std::set<std::string>& nodes = ready_nodes_[ready.attempt];
  if (nodes.insert(ready.node).second && nodes.size() + 1 == shares.size()) {
    step.to_nodes.emplace_back(shares.front().node, Proceed{ready.attempt});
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
    // Each node is free as soon as it reports, so that a stuck one keeps no other idle.
    const bool was_last = lifecycle::vacate(job, allocation.position_of(report.node).value(),
                                            report.result, step.now);
    Release release{.allocation = allocation.id, .node = report.node, .ended = job.ended};
    if (was_last) {
      release.ran = has_run_its_course(job.outcome.reason) ? job.run_time(step.now) : std::nullopt;
      lifecycle::finish(job, definition_.spec, step.now);
      // An array's members are alike, and the planner knows only one limit for them all.
      status_.raised_limit = std::max(status_.raised_limit, job.raised_limit);
    } else if (!is_stopping) {
      stop_everywhere(job, {attempt}, step.to_nodes);
    }
    step.to_planner = std::move(release);
  });
}

void Job::on(const Instruction& instruction, Step& step) {
  const Result<> obeyed = obey(instruction, step);
  const Response response = obeyed ? Response(Done{}) : Response(obeyed.error());
  step.commit.receipt = Receipt{instruction.caller, pack(response)};
}

void Job::on(const StartTimeCame& /*came*/, Step& step) {
  if (!has_ended(status_.state) && std::exchange(status_.awaits_time, false)) {
    refresh_pending(step);
  }
}

void Job::on(const DependenciesMet& met, Step& step) {
  for (const MemberIndex index : met.members) {
    change(index, step, [](JobStatus& member) { member.awaits_dependencies = false; });
  }
  if (met.members.empty() && !has_ended(status_.state) &&
      std::exchange(status_.awaits_dependencies, false)) {
    refresh_pending(step);
  }
}

void Job::on(const DependencyImpossible& impossible, Step& step) {
  const Outcome why{.reason = Reason::dependency, .detail = impossible.detail};
  for (const MemberIndex index : impossible.members) {
    cancel(index, why, std::nullopt, step);
  }
  if (impossible.members.empty() && !has_ended(status_.state)) {
    cancel_all(why, std::nullopt, step);
  }
}

Result<> Job::obey(const Instruction& instruction, Step& step) {
  const auto& [caller, control] = instruction;
  const auto& array = definition_.spec.array;
  if (caller.user != definition_.owner && caller.authority == Authority::user) {
    return fail(Fault::forbidden, "job {} belongs to {}", to_string(control.job),
                definition_.owner);
  }
  if (control.job.index && !(array && array->indexes.contains(*control.job.index))) {
    return unknown_job(control.job);
  }
  if (has_ended(status_.state)) {
    return already_ended(control.job);
  }
  if (control.action == Action::boost) {
    return boost(instruction, step);
  }
  DROVER_CHECK(check_may_release(status_, control.job, instruction));
  if (control.members) {
    control.members->for_each([&](MemberIndex index) { (void)obey_one(index, instruction, step); });
    if (!step.changed) {
      return fail(Fault::wrong_state, "job {} has no such members that can still be changed",
                  to_string(control.job));
    }
  } else if (!array || control.job.index) {
    return obey_one(control.job.index, instruction, step);
  } else if (control.action == Action::cancel) {
    cancel_all(cancelled_by(caller), control.grace, step);
  } else {
    for (const MemberIndex index : members_.live()) {
      (void)obey_one(index, instruction, step);  // Running members cannot be held, and run on.
    }
    set_hold(status_, instruction, definition_.owner);
    step.changed = true;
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
  if (const Census census = status_.census(); census.live() == census.on_nodes()) {
    return fail(Fault::wrong_state, "job {} has already started", to_string(control.job));
  }
  status_.boost = control.boost;
  step.changed = true;
  return {};
}

Result<> Job::obey_one(Index index, const Instruction& instruction, Step& step) {
  const Control& control = instruction.control;
  const JobId id{definition_.number, index};
  const JobStatus* job = find(index);
  if (job == nullptr) {
    return already_ended(id);
  }
  if (control.action == Action::cancel) {
    cancel(index, cancelled_by(instruction.caller), control.grace, step);
  } else if (control.action == Action::hold && is_on_node(job->state)) {
    return fail(Fault::wrong_state, "job {} has already started; cancel it to stop it",
                to_string(id));
  } else {
    DROVER_CHECK(check_may_release(*job, id, instruction));
    change(index, step, [&](JobStatus& held) { set_hold(held, instruction, definition_.owner); });
  }
  return {};
}

void Job::cancel(Index index, const Outcome& why, std::optional<Duration> grace, Step& step) {
  change(index, step, [&](JobStatus& job) {
    lifecycle::cancel(job, why, grace, step.now);
    if (job.state == State::exiting) {
      const AttemptId attempt{{definition_.number, index}, job.attempts};
      stop_everywhere(job, {attempt, grace}, step.to_nodes);
    }
  });
}

void Job::cancel_all(const Outcome& why, std::optional<Duration> grace, Step& step) {
  if (!status_.array) {
    cancel(std::nullopt, why, grace, step);
    return;
  }
  status_.array->untouched_state = State::cancelled;
  status_.outcome.reason = why.reason;
  status_.outcome.detail = why.detail;
  step.changed = true;
  for (const MemberIndex index : members_.live()) {
    cancel(index, why, grace, step);
  }
}

void Job::refresh_pending(Step& step) {
  constexpr auto kNoEdit = [](JobStatus& /*job*/) {};
  step.changed = true;
  change(std::nullopt, step, kNoEdit);
  for (const MemberIndex index : members_.live()) {
    change(index, step, kNoEdit);
  }
}

Demand demand_of(const JobDefinition& definition, const JobStatus& status) {
  const JobSpec& spec = definition.spec;
  return {
      .job = definition.number,
      .who = spec.credentials(definition.owner),
      .needs = {.footprint = footprint_of(spec.resources),
                .time_limit = status.raised_limit.value_or(spec.time_limit.value_or(kNoTimeLimit)),
                .own_priority = spec.priority,
                .boost = status.boost,
                .deadline = spec.deadline.value_or(kNever),
                .reservation = spec.reservation,
                .is_rerunnable = spec.rerunnable,
                .may_extend = spec.overrun == Overrun::extend},
      .since = status.queued_since.value_or(definition.submitted),
      .starts = startable(spec, status)};
}

Holdings holdings_of(const JobSpec& spec) {
  Holdings holdings{.attachments = {spec.command.environment}};
  if (spec.command.script) {
    holdings.attachments.push_back(*spec.command.script);
  }
  for (const Dependency& dependency : spec.dependencies) {
    holdings.parents.push_back(dependency.parent.number);
  }
  return holdings;
}

Launch launch_of(const JobId& id, const std::string& owner, const JobStatus& status,
                 size_t position) {
  const std::vector<Share>& shares = status.allocation.value().shares;
  Post post{.position = static_cast<uint32_t>(position),
            .nodes = static_cast<uint32_t>(shares.size()),
            .shares = position == 0 ? shares : std::vector{shares[position]},
            .is_first_run = status.is_first_run(),
            .time_limit = status.allocation->time_limit,
            .checkpoints = status.checkpoints};
  for (const Share& share : shares) {
    post.slots += share.slots;
  }
  return {{id, status.attempts}, owner, std::move(post)};
}

}  // namespace drover
