#include "planner/pass/pass.hpp"

#include <algorithm>
#include <utility>

#include "planner/pass/victim_selector.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

/// The most by which short jobs may delay an aged job's promise, in total.
constexpr Duration kLongestSlip = 354min;
/// A job that is not short is assumed to run for this many times its guess.
constexpr double kGuessMargin = 1.5;

/// `larger` is the result of MinimumNeeds::larger_sample(), and must outlive the query.
MinimumFitQuery minimum_query_of(const MinimumNeeds& least, const std::optional<Footprint>& larger,
                                 Duration assumed_length) {
  const ConstraintSet* constraints = least.constraints;
  const Footprint* sample = constraints == nullptr ? nullptr : &constraints->sample;
  return {least.on_node,
          least.nodes,
          least.load[LimitedResource::cores],
          {larger ? &*larger : sample, constraints == nullptr ? nullptr : &constraints->access,
           least.time_limit, assumed_length}};
}

/// Only a placement tells how many nodes a job takes, and how much of them.
bool is_within_limits(const PlannedJob& job, const std::vector<NodePlacement>& placements) {
  if (placements.size() == 1 && !job.needs.footprint.is_exclusive) {
    return true;
  }
  const Load load = job.association->with_cost(load_of(placements), job.needs);
  const Load headroom = job.association->headroom(LimitTier::hard);
  return load.cost <= headroom.cost &&
         load[LimitedResource::nodes] <= headroom[LimitedResource::nodes];
}

}  // namespace

Decisions Pass::run() && {
  PlannerState& state = *state_;
  state.cluster.advance(state.now);
  state.withdraw_if([](const Promise& promise) { return !promise.is_persistent; });
  previous_promises_ = std::exchange(state.previous_promises, {});
  state.pending.set_time(state.now);
  decisions_.wake = state.associations.advance_budgets(state.now);
  applier_.enforce_reservations();
  applier_.start_awaiting();
  applier_.cancel_stalled_starts();
  if (std::exchange(state.has_freed_resources, false)) {
    move_promises_earlier();
  }
  start_due_promises();
  if (schedule_tier(LimitTier::soft) && state.associations.has_soft_limits()) {
    schedule_tier(LimitTier::hard);
  }
  applier_.start_awaiting();
  applier_.resume_suspended();
  extend_chains();
  remember_promises();
  decisions_.wake = std::min(decisions_.wake, state.calendar_changes);
  if (const uint64_t free = state.cluster.timeline().free_cores(state.now);
      state.spare_cores() > 0 && free > 0 && !state.pending.is_empty()) {
    // A job may be waiting only until it is aged, and no event says when that is.
    decisions_.wake = std::min(decisions_.wake, state.now + kShortRun);
  }
  return std::move(decisions_);
}

void Pass::move_promises_earlier() {
  for (Promise& promise : state_->promises) {
    if (promise.slot.start <= state_->now) {
      continue;
    }
    const FitQuery query = promise.holder.query();
    Timeline& timeline = state_->cluster.timeline(promise.holder.timeline_id);
    state_->apply_claim(promise, -1);
    auto slot = timeline.earliest(query, state_->now, promise.slot.start);
    if (slot && slot->start == state_->now) {
      // earliest() counts a job that is past its limit as gone. Moving the promise to now would cut
      // that job short, so it moves only if the resources are really free.
      auto placements = timeline.place_now(query, state_->now);
      slot =
          placements ? std::optional(TimeSlot{state_->now, std::move(*placements)}) : std::nullopt;
    }
    if (slot) {
      promise.slot = std::move(*slot);
    }
    state_->apply_claim(promise, 1);
  }
}

void Pass::start_due_promises() {
  PlannerState& state = *state_;
  for (auto next = state.promises.begin(); next != state.promises.end();) {
    if (next->slot.start > state.now) {
      ++next;
      continue;
    }
    const Promise due = *next;
    const PlannedJob& holder = due.holder;
    next = state.withdraw(next, true);
    std::optional<StartPlan> start_plan;
    if (state.cluster.is_open(due.slot.placements, holder.access, state.now,
                              holder.needs.time_limit)) {
      start_plan = VictimSelector(state.cluster, state.runs, holder, true, state.now)
                       .select(due.slot.placements);
    }
    // Free nodes elsewhere are better than stopping jobs on the promised ones.
    if (!start_plan || !start_plan->victims.empty()) {
      auto elsewhere = state.cluster.timeline().place_now(holder.query(), state.now);
      start_plan = elsewhere ? StartPlan{std::move(*elsewhere)} : std::move(start_plan);
    }
    // A deposit may have run out since the promise was made.
    if (start_plan && is_within_limits(holder, start_plan->placements) &&
        holder.association->load_for(holder.needs).cost <=
            holder.association->headroom(LimitTier::hard).cost) {
      applier_.start_pending(holder, std::move(*start_plan), due.first_start);
    }
  }
}

bool Pass::has_free_cores() const {
  return std::ranges::any_of(state_->cluster.timelines(),
                             [&](Timeline& one) { return one.free_cores(state_->now) > 0; });
}

bool Pass::schedule_tier(LimitTier tier) {
  std::optional<bool> may_others_start;
  while (!may_others_start) {
    may_others_start = schedule_heads_and_backfill(tier);
  }
  return *may_others_start;
}

std::optional<bool> Pass::schedule_heads_and_backfill(LimitTier tier) {
  const Policy& policy = state_->policy;
  const bool is_conservative = policy.discipline == Discipline::conservative;
  // With no core free nothing can backfill, so a promise would usually change nothing. It still
  // matters if it is persistent, or if it sets the time at which a job's overtime ends.
  const bool always_promises = is_thorough_ || is_conservative || !state_->runs.extending().empty();
  // A job that is past a soft limit gets only what others leave, so it gets no persistent promise.
  Next next = is_conservative && tier == LimitTier::hard ? Next::backfill : Next::head;
  while (next == Next::head && (always_promises || has_free_cores())) {
    if (state_->promises.size() - state_->licence_promises >= policy.promises()) {
      next = Next::backfill;
    } else if (const auto head = next_head(tier); !head) {
      return true;
    } else if (!try_to_start(*head, tier)) {
      next = promise(*head, tier);
    }
  }
  if (next == Next::backfill && !backfill(tier)) {
    return std::nullopt;
  }
  return next != Next::nothing;
}

std::optional<Pass::Pick> Pass::next_head(LimitTier tier) {
  const PendingQueue& pending = state_->pending;
  const PendingQueue::Filter filter = may_be_promised(tier);
  std::optional<Candidate> head = pending.first(filter);
  if (!head) {
    return std::nullopt;
  }
  // Fairshare points shift with every start. If that alone could take a promise away, a wide job
  // would never keep one for long enough to start. So the last pass's holder stays at the head
  // unless the new head also outranks it without fairshare.
  const auto previous = std::ranges::find_if(previous_promises_, [&](const PreviousPromise& one) {
    return one.ranked == head->job || pending.passes(one.ranked, filter);
  });
  if (previous != previous_promises_.end()) {
    const Candidate kept = pending.candidate(previous->ranked);
    head =
        pending.rank_without_fairshare(*head) < pending.rank_without_fairshare(kept) ? head : kept;
  }
  return Pick{pending.substitute_for(*head, filter), head->job};
}

std::optional<Time> Pass::first_promise(JobNumber ranked) const {
  const auto previous = std::ranges::find(previous_promises_, ranked, &PreviousPromise::ranked);
  return previous == previous_promises_.end() ? std::nullopt : std::optional(previous->first_start);
}

Pass::Next Pass::promise(const Pick& head, LimitTier tier) {
  PlannerState& state = *state_;
  const Discipline discipline = state.policy.discipline;
  const Next otherwise = discipline == Discipline::fcfs ? Next::nothing : Next::backfill;
  if (discipline == Discipline::fcfs && !is_thorough_ && state.runs.extending().empty()) {
    return otherwise;
  }
  if (state.is_promised_elsewhere(head.job.job) || std::ranges::count(stuck_, head.job.job) > 0) {
    stuck_.push_back(head.job.job);
    return Next::head;
  }
  Promise made{head.job.planned_job()};
  const FitQuery query = made.holder.query();
  Timeline& timeline = state.cluster.timeline(made.holder.timeline_id);
  made.is_for_licence =
      discipline != Discipline::fcfs && !timeline.has_licences_now(query, state.now);
  auto slot = timeline.earliest(query, state.now);
  if (!slot || slot->start > kFarOff) {
    return otherwise;
  }
  // Under the adaptive policy, a promise may slip freely until its job is aged.
  const bool is_firm =
      discipline != Discipline::adaptive || state.pending.priorities().is_aged(head.job.since);
  made.first_start = is_firm ? first_promise(head.ranked).value_or(slot->start) : slot->start;
  // If the promised time has come and jobs in overtime hold the resources, those jobs must stop.
  if (std::max(made.first_start, slot->start) <= state.now && !state.runs.extending().empty()) {
    if (auto start_plan = VictimSelector(state.cluster, state.runs, made.holder, true, state.now)
                              .select(timeline.search_at(query, state.now));
        start_plan && timeline.has_licences_at(query, state.now) &&
        is_within_limits(made.holder, start_plan->placements)) {
      commit_pick(head);
      applier_.start_pending(std::move(made.holder), std::move(*start_plan), made.first_start);
      return Next::head;
    }
  }
  // A slot that waits for jobs with no time limit has no real date.
  const bool is_dated = slot->start < kFarOff;
  const bool is_for_licence = made.is_for_licence;
  made.slot = std::move(*slot);
  if (is_for_licence && !is_dated) {
    made.slot.placements.clear();  // Nodes are not held for a licence that has no date.
  }
  made.undated_claim_from = is_dated ? std::nullopt : std::optional(state.now + kUndatedBackfill);
  made.is_persistent =
      discipline == Discipline::conservative && is_dated && tier == LimitTier::soft;
  if (head.ranked != head.job.job) {
    made.replaced = {head.ranked, state.pending.demote(head.ranked, head.job.job)};
  }
  forget_previous_promise(head.ranked);
  state.promise(std::move(made));
  return (is_dated || is_for_licence) && discipline != Discipline::fcfs ? Next::head : otherwise;
}

bool Pass::backfill(LimitTier tier) {
  // After this many starts in one pass, more are likely. It is then cheaper to rank every
  // association once than to search from the root for each job.
  constexpr size_t kBurst = 8;
  state_->has_dropped_promise = false;
  PendingQueue::Filter filter = fits_now(tier);
  const auto start = [&](const Candidate& ranked) {
    if (const Pick pick{state_->pending.substitute_for(ranked, filter), ranked.job};
        !try_to_start(pick, tier)) {
      stuck_.push_back(pick.job.job);
    } else if (state_->has_dropped_promise) {
      filter.may_pass = [](const MinimumNeeds& /*least*/) { return false; };
    }
  };
  for (size_t starts = 1; const auto next = state_->pending.first(filter); ++starts) {
    start(*next);
    if (starts == kBurst) {
      state_->pending.for_each_in_rank_order(filter, start);
    }
  }
  return !state_->has_dropped_promise;
}

bool Pass::try_to_start(const Pick& pick, LimitTier tier) {
  const PendingQueue& pending = state_->pending;
  const std::vector<JobNumber> entries = state_->entries_of(job_of_entry(pick.job.job));
  const auto try_entry = [&](JobNumber entry) {
    if (entry == pick.job.job) {
      return try_in_its_queue(pick);
    }
    const Candidate other = pending.candidate(entry);
    return other.association->credential_points >= pick.job.association->credential_points &&
           pending.passes(entry, fits_now(tier)) && try_in_its_queue({other, entry});
  };
  return entries.empty() ? try_in_its_queue(pick) : std::ranges::any_of(entries, try_entry);
}

bool Pass::try_in_its_queue(const Pick& pick) {
  PlannerState& state = *state_;
  if (is_kept_waiting(pick.job)) {
    return false;
  }
  const FitQuery query = query_of(pick.job);
  Timeline& own = state.cluster.timeline(pick.job.constraints->timeline_id);
  // Free resources come first. A job preempts only if it does not fit without that.
  auto placements = state.cluster.timeline().place_now(query, state.now);
  if (!placements && (&own == &state.cluster.timeline() || !own.can_start(query, state.now))) {
    return false;
  }
  PlannedJob planned_job = pick.job.planned_job();
  auto start_plan = placements
                        ? StartPlan{std::move(*placements)}
                        : VictimSelector(state.cluster, state.runs, planned_job, false, state.now)
                              .select(own.search_now(query, state.now));
  if (start_plan && !is_within_limits(planned_job, start_plan->placements)) {
    stuck_.push_back(pick.job.job);
    return false;
  }
  if (start_plan) {
    const std::optional<Time> promised = first_promise(pick.ranked);
    commit_pick(pick);
    applier_.start_pending(std::move(planned_job), std::move(*start_plan), promised);
  }
  return start_plan.has_value();
}

void Pass::forget_previous_promise(JobNumber ranked) {
  if (const auto previous = std::ranges::find(previous_promises_, ranked, &PreviousPromise::ranked);
      previous != previous_promises_.end()) {
    previous_promises_.erase(previous);
  }
}

void Pass::commit_pick(const Pick& pick) {
  forget_previous_promise(pick.ranked);
  if (pick.ranked != pick.job.job) {
    state_->pending.demote(pick.ranked, pick.job.job);
  }
}

void Pass::remember_promises() {
  PlannerState& state = *state_;
  for (const Promise& promise : state.promises) {
    if (!promise.is_persistent) {
      state.previous_promises.push_back(
          {promise.replaced ? promise.replaced->job : promise.holder.job, promise.first_start});
    }
    const Time due = promise.is_persistent ? promise.slot.start
                                           : std::max(promise.first_start, promise.slot.start);
    if (due > state.now && due < kFarOff &&
        (promise.is_persistent || !state.runs.extending().empty())) {
      decisions_.wake = std::min(decisions_.wake, due);
    }
  }
  // A pass may stop before it reaches the last pass's holders. They have not been outranked, so
  // they keep their place for the next pass.
  for (const PreviousPromise& previous : previous_promises_) {
    if (state.previous_promises.size() < state.policy.promises() + state.licence_promises &&
        state.pending.starts(previous.ranked) > 0) {
      state.previous_promises.push_back(previous);
    }
  }
}

bool Pass::is_kept_waiting(const Candidate& job) const {
  return state_->would_take_spare_cores(job.needs->footprint.cores(), job.guess, job.since);
}

Duration Pass::assumed_length(Duration time_limit, Duration guess) const {
  const PlannerState& state = *state_;
  if (state.policy.discipline != Discipline::adaptive || state.promises.empty() ||
      guess == kNoTimeLimit) {
    return time_limit;
  }
  const auto for_cores = std::ranges::find(state.promises, false, &Promise::is_for_licence);
  const Promise& head = for_cores == state.promises.end() ? state.promises.front() : *for_cores;
  const bool is_short = guess < kShortRun;
  if (state.pending.priorities().is_aged(head.holder.since)) {
    return is_short && end_of(state.now, time_limit) <= head.first_start + kLongestSlip
               ? Duration(0)
               : time_limit;
  }
  return is_short ? Duration(0)
                  : std::min(time_limit, std::chrono::round<Duration>(guess * kGuessMargin));
}

FitQuery Pass::query_of(const Candidate& job) const {
  const Duration limit = job.needs->time_limit;
  return {&job.needs->footprint, &job.constraints->access, limit, assumed_length(limit, job.guess)};
}

PendingQueue::Filter Pass::fits_now(LimitTier tier) const {
  ClusterResources& cluster = state_->cluster;
  return {
      tier,
      [this, &cluster](const MinimumNeeds& least) {
        const std::optional<Footprint> larger = least.larger_sample();
        const MinimumFitQuery minimum_query =
            minimum_query_of(least, larger, assumed_length(least.time_limit, least.guess));
        const auto may_start = [&](Timeline& timeline) {
          return timeline.may_start(minimum_query, state_->now);
        };
        return least.constraints == nullptr
                   ? std::ranges::any_of(cluster.timelines(), may_start)
                   : may_start(cluster.timeline(least.constraints->timeline_id));
      },
      [this, &cluster](const Candidate& job) {
        return std::ranges::count(stuck_, job.job) == 0 && !is_kept_waiting(job) &&
               cluster.timeline(job.constraints->timeline_id).can_start(query_of(job), state_->now);
      }};
}

PendingQueue::Filter Pass::may_be_promised(LimitTier tier) const {
  // Once the promises for licences are used up, a job that lacks a licence is passed over.
  const bool must_have_licences = state_->licence_promises >= state_->policy.promises();
  // A job that could not start now even on an idle cluster gets no promise, so it delays nobody.
  return {tier,
          [this, must_have_licences](const MinimumNeeds& least) {
            const std::optional<Footprint> larger = least.larger_sample();
            const MinimumFitQuery minimum_query = minimum_query_of(least, larger, least.time_limit);
            return (!must_have_licences || least.constraints == nullptr ||
                    state_->cluster.timeline(least.constraints->timeline_id)
                        .has_licences_now(minimum_query.sample, state_->now)) &&
                   state_->cluster.idle().may_start(minimum_query, state_->now);
          },
          [this, must_have_licences, tier](const Candidate& job) {
            FitQuery query = query_of(job);
            if (state_->is_promised_elsewhere(job.job) || std::ranges::count(stuck_, job.job) > 0) {
              return fits_now(tier).passes(job);
            }
            query.assumed_length = query.time_limit;
            return (!must_have_licences || state_->cluster.timeline(job.constraints->timeline_id)
                                               .has_licences_now(query, state_->now)) &&
                   state_->cluster.idle().can_start(query, state_->now);
          }};
}

}  // namespace drover
