#include "planner/planner.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "planner/pass/decision_applier.hpp"
#include "planner/pass/pass.hpp"
#include "planner/pass/planner_state.hpp"

namespace drover {
namespace {

constexpr unsigned kAllocationBitsPerEpoch = 40;

PlannedJob planned_job_of(const Demand& job, PlannerState& state) {
  return {job.job,
          &state.associations.of(job.who),
          job.needs,
          job.since,
          state.cluster.calendar().access_of(job.who, job.needs),
          state.cluster.timeline_id_of(job.who)};
}

bool is_on(const std::vector<NodePlacement>& placements, size_t node) {
  return std::ranges::count(placements, node, &NodePlacement::node) > 0;
}

Demand demand_in(const PlannerState& state, JobNumber job) {
  Demand demand = state.pending.candidate(job).planned_job().demand(state.pending.starts(job));
  if (const auto found = state.choosing.find(job); found != state.choosing.end()) {
    demand.elsewhere = found->second.elsewhere;
    demand.position = found->second.position;
  }
  return demand;
}

/// Moves the waiting jobs from one state to another. Most go a class at a time. A job has to enter
/// the new queue by itself only if it names several queues, or if a backlog could take it.
void move_waiting_jobs(PlannerState& old, PlannerState& state) {
  const bool has_backlogs = !old.associations.counters_with_backlog().empty() ||
                            old.pending.has_association([&](const Association& one) {
                              return std::ranges::any_of(state.associations.of(*one.who).counters,
                                                         &LimitCounter::may_have_backlog);
                            });
  std::vector<Demand> demands;
  if (has_backlogs) {
    old.pending.for_each([&](const Candidate& job, uint32_t /*starts*/) {
      demands.push_back(demand_in(old, job.job));
    });
  } else {
    for (const JobNumber job : old.choosing | std::views::keys) {
      if (old.pending.starts(job) > 0) {
        demands.push_back(demand_in(old, job));
      }
    }
    for (const Demand& demand : demands) {
      old.set_demand({demand.job, demand.who});
    }
    state.pending.take_over(old.pending, [&](const Association& was, size_t jobs) -> Association& {
      Association& association = state.associations.of(*was.who);
      for (LimitCounter* counter : association.counters) {
        counter->pending_jobs += jobs;
      }
      return association;
    });
  }
  std::ranges::sort(demands, {}, &Demand::job);
  std::ranges::move(old.associations.backlogs(), std::back_inserter(demands));
  for (const Demand& demand : demands) {
    state.set_demand(demand);
  }
}

}  // namespace

Planner::Planner(Policy policy, Epoch epoch, std::vector<Reservation> bookings)
    : state_(std::make_unique<PlannerState>(std::move(policy), bookings, RunTimePredictor())),
      bookings_(std::move(bookings)) {
  state_->last_allocation = uint64_t{value_of(epoch)} << kAllocationBitsPerEpoch;
}

Planner::Planner(Planner&& other) noexcept = default;
Planner& Planner::operator=(Planner&& other) noexcept = default;
Planner::~Planner() = default;

void Planner::allow_launching_ahead() {
  may_launch_ahead_ = true;
  state_->chains.set_patience(state_->policy.launch_ahead);
}

std::set<JobNumber> Planner::jobs_in_chains() const {
  std::set<JobNumber> jobs;
  for (const Run& run : state_->runs.all() | std::views::values) {
    if (run.chain) {
      jobs.insert(run.holder.job);
      std::ranges::transform(run.followers, std::inserter(jobs, jobs.end()), &Follower::job);
    }
  }
  return jobs;
}

Run* Planner::head_before(AllocationId follower) {
  const std::optional<AllocationId> head = state_->chains.head_before(follower);
  return head ? state_->runs.find(*head) : nullptr;
}

void Planner::load_history(const UsageHistory& history, Time now) {
  state_->now = now;
  imported_until_ = std::max(imported_until_, history.recounted_until);
  for (const UsageRecord& record : history.usage) {
    state_->associations.load_history(record, now);
  }
  for (const RunRecord& record : history.runs) {
    state_->predictor.load_history(record);
  }
}

void Planner::set_funds(const Funds& funds, Time now) {
  for (const Budget& budget : funds.budgets) {
    state_->associations.set_budget(budget, now);
  }
  if (funds.is_answer) {
    is_settling_ = false;
    for (BudgetCounter& counter : state_->associations.budgets() | std::views::values) {
      counter.being_settled = {};
    }
  }
}

bool Planner::begin_settling() {
  if (is_settling_) {
    return false;
  }
  for (BudgetCounter& counter : state_->associations.budgets() | std::views::values) {
    counter.being_settled = std::exchange(counter.unsettled, {});
    is_settling_ = is_settling_ || counter.being_settled > Cost{};
  }
  return is_settling_;
}

void Planner::restore(const Demand& job, const JobStatus& attempt, Time now) {
  state_->cluster.prepare_for(job.needs.footprint);
  const Allocation& allocation = attempt.allocation.value();
  if (const auto head =
          allocation.chain ? state_->chains.head_of_chain(*allocation.chain) : std::nullopt) {
    state_->chains.add_follower(
        *state_->runs.find(*head),
        {allocation.id, job.job, job.since, allocation.time_limit.value_or(kNoTimeLimit)});
    return;
  }
  const PreemptionRequest preemption = attempt.preemption.value_or(PreemptionRequest{});
  Run run{.id = allocation.id,
          .holder = planned_job_of(job, *state_),
          .start = attempt.started.value(),
          .may_extend = job.needs.may_extend && preemption.eviction == Eviction::none,
          .makes_way = allocation.makes_way,
          .chain = allocation.chain};
  if (run.chain) {
    state_->chains.add(run, false);  // The order of a chain is not stored, so it cannot grow.
  }
  const Duration limit = run.holder.needs.time_limit = allocation.time_limit.value_or(kNoTimeLimit);
  run.end = claim_end(run.start + attempt.suspended_for, limit);
  if (attempt.state == State::suspended) {
    // A job that was suspended without being preempted keeps its cores, so here it counts as
    // running.
    run.phase = attempt.has_lent_cores() ? Run::Phase::suspended : Run::Phase::running;
    run.time_left = limit == kNoTimeLimit || attempt.is_paused
                        ? kNoTimeLimit
                        : std::max(limit - attempt.run_time(now).value(), Duration(0));
    run.end = claim_end(now, run.time_left);
  } else if (attempt.state == State::exiting || preemption.requeues()) {
    run.phase = Run::Phase::leaving;
    run.end = now + preemption.grace;
  }
  for (const NodeShare& share : allocation.shares) {
    if (!share.is_vacated) {
      run.placements.push_back({state_->cluster.node_named(share.node), share.resources});
    }
  }
  if (!run.is_suspended()) {
    state_->associations.catch_up(*run.holder.association, run.load(), run.start, now);
  }
  state_->runs.add(std::move(run), now);
}

void Planner::set_demand(Demand demand, Time now) {
  state_->now = now;
  state_->set_demand(std::move(demand));
}

void Planner::update(const NodeAvailability& availability, Time now) {
  PlannerState& state = *state_;
  state.now = now;
  const size_t node = state.cluster.node_named(availability.node.name);
  const NodeRecord& was = state.cluster.nodes()[node];
  const NodeRecord is = state.cluster.with_gpu_bins(availability.node);
  // Promises and unannounced starts on this node went by its old record, so they are undone.
  if (was.state != is.state || was.can_be_woken() != is.can_be_woken() ||
      was.capacity != is.capacity || was.facts.properties != is.facts.properties ||
      was.missing_accounts != is.missing_accounts) {
    state.withdraw_if([&](const Promise& promise) { return is_on(promise.slot.placements, node); });
    for (const Run* run : RunTable::Subset(state.runs.awaiting()) | std::views::values) {
      if (is_on(run->placements, node)) {
        state.cancel_start(*run);
      }
    }
    for (const Run* run : state.runs.on_node(node)) {
      state.chains.close(run->chain.value_or(run->id));
    }
    state.has_freed_resources = true;
  }
  const bool has_new_users = !state.cluster.calendar().knows_users_of(is);
  state.cluster.update(availability);
  if (has_new_users) {
    // The node lacks the account of a user whom the calendar had not heard of. That user's jobs
    // need a NodeAccess that says so, and they only get one by entering the queue again.
    reconfigure(state.policy, bookings_, now);
  }
}

void Planner::release(const Release& release, Time now) {
  PlannerState& state = *state_;
  state.now = now;
  Run* run = state.runs.find(release.allocation);
  const auto learn = [&](const PlannedJob& holder) {
    if (release.ran) {
      state.predictor.learn_run(holder.association->who->user, holder.needs, *release.ran);
      state.pending.update_guesses(*holder.association, holder.needs);
      state.chains.learn_run(holder, *release.ran, now);
    }
  };
  if (run == nullptr) {
    if (Run* head = head_before(release.allocation)) {
      learn(head->holder);
      state.chains.remove(*head, release.allocation, release.ran.has_value());
    }
    return;
  }
  state.has_freed_resources = state.has_freed_resources || now < run->end;
  if (release.node) {
    const size_t node = state.cluster.node_named(*release.node);
    if (const auto placement = std::ranges::find(run->placements, node, &NodePlacement::node);
        placement != run->placements.end() && release.ended && !run->is_suspended() &&
        run->followers.empty()) {
      Load load;
      load.add(placement->resources);
      state.associations.refund(*run->holder.association, load,
                                std::max(*release.ended, run->start), now);
    }
    if (run->placements.size() > 1 || !is_on(run->placements, node)) {
      state.runs.vacate(*run, node, now);
      return;
    }
  }
  learn(run->holder);
  if (run->chain) {
    state.chains.remove(*run, run->id, release.ran.has_value());
  }
  state.end_run(*run);
}

void Planner::on_suspended(AllocationId allocation, Time now) {
  if (Run* run = state_->runs.find(allocation); run != nullptr && run->is_suspended()) {
    state_->runs.change(*run, now, [](Run& suspended) { suspended.phase = Run::Phase::suspended; });
  }
}

void Planner::retime(const TimeLimitChange& change, Time now) {
  if (Run* head = head_before(change.allocation)) {
    std::ranges::find(head->followers, change.allocation, &Follower::id)->time_limit =
        change.time_limit;
  }
  Run* run = state_->runs.find(change.allocation);
  if (run == nullptr || run->phase == Run::Phase::leaving) {
    return;
  }
  state_->now = now;
  state_->withdraw_all();
  state_->runs.change(*run, now, [&](Run& changed) {
    changed.holder.needs.time_limit = change.time_limit;
    changed.time_left = change.time_left;
    changed.end = claim_end(now, change.time_left);
  });
}

Result<Allocation> Planner::force_start(const Demand& job, const std::string& node, Time now) {
  PlannerState& state = *state_;
  state.now = now;
  state.cluster.advance(now);
  state.withdraw_all();
  // A node's name also works as a property. So the first node is pinned by splitting one piece off
  // the job's first part, and asking for that property.
  Demand narrowed = job;
  if (std::vector<Part>& parts = narrowed.needs.footprint.parts; !node.empty()) {
    if (parts.front().count > 1) {
      parts.insert(parts.begin(), Part(parts.front()));
      parts[0].count = 1;
      --parts[1].count;
    }
    parts.front().properties.push_back(node);
  }
  auto placements =
      state.cluster.timeline().place_now(planned_job_of(narrowed, state).query(), now);
  if (!placements) {
    return fail(Fault::wrong_state,
                "there is no room now for {}{}; 'drover nodes' shows what is free",
                to_string(job.needs.footprint), node.empty() ? "" : ", starting on " + quote(node));
  }
  Decisions decisions;
  DecisionApplier(state, decisions)
      .start_job(planned_job_of(job, state), {std::move(*placements)}, std::nullopt);
  return std::move(decisions.starts.at(0).allocation);
}

uint64_t Planner::import_past_jobs(const std::vector<PastJob>& jobs, Time now) {
  const std::optional<Time> until = imported_until_;
  uint64_t counted = 0;
  for (const PastJob& job : jobs) {
    if (job.ended > until) {
      state_->associations.import_past_job(job, now);
      state_->predictor.learn_run(job.who.user, {{{{.each = {job.cores}}}}, job.time_limit},
                                  job.ran);
      imported_until_ = std::max<std::optional<Time>>(imported_until_, job.ended);
      ++counted;
    }
  }
  has_imported_ = true;
  return counted;
}

void Planner::reconfigure(Policy policy, std::vector<Reservation> bookings, Time now) {
  state_->now = now;
  state_->withdraw_all();
  while (!state_->runs.awaiting().empty()) {
    state_->cancel_start(*state_->runs.awaiting().begin()->second);
  }
  bookings_ = std::move(bookings);
  const std::unique_ptr<PlannerState> old = std::exchange(
      state_, std::make_unique<PlannerState>(std::move(policy), bookings_, state_->predictor));
  PlannerState& state = *state_;
  state.now = now;
  state.last_allocation = old->last_allocation;
  state.chains.set_patience(may_launch_ahead_ ? state.policy.launch_ahead : std::nullopt);
  state.associations.budgets() = old->associations.budgets();
  for (BudgetCounter& counter : state.associations.budgets() | std::views::values) {
    counter.set_aside = {};  // The runs set it aside again below.
  }
  load_history({old->associations.all(now)}, now);
  if (old->cluster.has_gpu_bins()) {
    state.cluster.give_gpu_bins();
  }
  for (size_t node = 0; node < old->cluster.nodes().size(); ++node) {
    state.cluster.update({old->cluster.nodes()[node], old->cluster.incarnation(node)});
  }
  for (Run run : old->runs.all() | std::views::values) {
    run.holder = planned_job_of(run.holder.demand(0), state);
    if (run.chain) {
      state.chains.add(run, false);
    }
    state.runs.add(std::move(run), now);
  }
  move_waiting_jobs(*old, state);
}

Decisions Planner::plan(Time now, bool is_thorough) {
  state_->now = now;
  return Pass(*state_, is_thorough).run();
}

UsageHistory Planner::take_history() {
  return {state_->associations.take_unsaved(), state_->predictor.take_unsaved(),
          std::exchange(has_imported_, false) ? imported_until_ : std::nullopt};
}

uint32_t Planner::starts_wanted(JobNumber job) const { return state_->pending.starts(job); }

QueueSample Planner::sample_queue() const {
  // A search of the pending queue finds none of these jobs.
  std::vector<JobNumber> wanted;
  for (const Promise& promise : state_->promises) {
    wanted.push_back(promise.holder.job);
  }
  for (const Run* run : state_->runs.awaiting() | std::views::values) {
    wanted.push_back(run->holder.job);
  }
  bool has_whole_backlogs = true;
  const std::vector<const LimitCounter*> counters = state_->associations.counters_with_backlog();
  for (const LimitCounter* counter : counters) {
    const size_t most = (limits::kJobsReadInFull / counters.size()) + 1;
    auto next = counter->backlog.begin();
    for (size_t taken = 0; next != counter->backlog.end() && taken < most; ++taken, ++next) {
      wanted.push_back(next->first);
    }
    has_whole_backlogs = has_whole_backlogs && next == counter->backlog.end();
  }
  QueueSample sample = state_->pending.sample(std::move(wanted));
  sample.is_whole_queue = sample.is_whole_queue && has_whole_backlogs;
  for (SampledJob& one : sample.jobs) {
    if (one.weight > 1) {
      one.demand = demand_in(*state_, one.job);
    }
  }
  return sample;
}

QueueSample Planner::list_blocked() {
  // A promise counts towards limits, but it blocks no job that could start in its place.
  const auto count_promises = [&](int64_t times) {
    for (const Promise& promise : state_->promises) {
      const Association& association = *promise.holder.association;
      Associations::count(association, association.load_for(promise.holder.needs), times);
    }
  };
  count_promises(-1);
  std::vector<JobNumber> jobs = state_->pending.jobs_at_hard_limit();
  count_promises(1);
  for (const LimitCounter* counter : state_->associations.counters_with_backlog()) {
    std::ranges::copy_if(counter->backlog | std::views::keys, std::back_inserter(jobs),
                         [&](JobNumber job) { return state_->pending.starts(job) == 0; });
  }
  std::ranges::sort(jobs);
  QueueSample blocked;
  for (const JobNumber job : jobs) {
    blocked.jobs.push_back({job});
  }
  return blocked;
}

const Policy& Planner::policy() const { return state_->policy; }

}  // namespace drover
