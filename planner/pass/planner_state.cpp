#include "planner/pass/planner_state.hpp"

#include <algorithm>

namespace drover {
namespace {

std::vector<Reservation> all_reservations(std::vector<Reservation> configured,
                                          const std::vector<Reservation>& bookings) {
  configured.insert(configured.end(), bookings.begin(), bookings.end());
  return configured;
}

bool is_full(const LimitCounter* counter) {
  return counter->may_have_backlog() && counter->pending_jobs >= counter->rule.limits->queued.soft;
}

}  // namespace

PlannerState::PlannerState(Policy rules, const std::vector<Reservation>& bookings,
                           RunTimePredictor past)
    : policy(std::move(rules)),
      cluster(policy, all_reservations(policy.reservations, bookings)),
      associations(policy),
      predictor(std::move(past)),
      pending(policy, cluster, associations, predictor),
      runs(cluster, associations, pending) {}

void PlannerState::enqueue(Association& association, const Demand& demand) {
  if (const auto full = std::ranges::find_if(association.counters, is_full);
      full != association.counters.end()) {
    (*full)->backlog[demand.job] = demand;
    return;
  }
  for (LimitCounter* counter : association.counters) {
    ++counter->pending_jobs;
  }
  pending.insert(association, demand);
  add_entries_elsewhere(demand.job);
}

void PlannerState::dequeue(JobNumber job) {
  erase_entries_elsewhere(job);
  const Association& association = *pending.candidate(job).association;
  pending.erase(job);
  for (LimitCounter* counter : association.counters) {
    --counter->pending_jobs;
  }
  for (LimitCounter* counter : association.counters) {
    while (!counter->backlog.empty() && !is_full(counter)) {
      Demand next = std::move(counter->backlog.extract(counter->backlog.begin()).mapped());
      // Time spent in a backlog earns no priority.
      next.since = now;
      enqueue(associations.of(next.who), next);
    }
  }
}

void PlannerState::set_demand(Demand demand) {
  const JobNumber job = demand.job;
  cluster.prepare_for(demand.needs.footprint);
  for (const DemandElsewhere& other : demand.elsewhere) {
    cluster.prepare_for(other.needs.footprint);
  }
  end_choice(job);
  if (demand.starts > 0 && !demand.elsewhere.empty()) {
    choosing[job] = demand;
  }
  // The job has not been told of starts that await victims, so its count still includes them.
  for (auto next = runs.awaiting().begin(); next != runs.awaiting().end();) {
    if (const Run& run = *(next++)->second; run.holder.job == job) {
      if (demand.starts > 0 && run.moves_job) {
        choosing[job] = std::move(demand);  // It is needed again if that start is cancelled.
        return;
      }
      if (demand.starts > 0) {
        --demand.starts;
      } else {
        runs.remove(run, now);
      }
    }
  }
  update_own_entry(std::move(demand));
  add_entries_elsewhere(job);
}

void PlannerState::update_own_entry(Demand demand) {
  const JobNumber job = demand.job;
  if (pending.starts(job) == 0) {
    Association& association = associations.of(demand.who);
    for (LimitCounter* counter : association.counters) {
      counter->backlog.erase(job);
    }
    if (demand.starts > 0) {
      enqueue(association, demand);
    }
    return;
  }
  const Candidate old = pending.candidate(job);
  if (demand.starts >= std::max(pending.promised_starts(job), 1U) && *old.needs == demand.needs) {
    pending.set_starts(job, demand.starts, pending.promised_starts(job));
    return;
  }
  withdraw_promises_of(job);
  if (demand.starts == 0) {
    dequeue(job);
    return;
  }
  // The job's needs have changed. It enters the queue again, but keeps the time that it has waited.
  pending.erase(job);
  demand.since = old.since;
  pending.insert(*old.association, demand);
}

void PlannerState::withdraw_promises_of(JobNumber entry) {
  if (pending.promised_starts(entry) > 0) {
    withdraw_if([&](const Promise& promise) { return promise.holder.job == entry; });
    has_freed_resources = true;
  }
}

void PlannerState::take_start(JobNumber entry) {
  const JobNumber job = job_of_entry(entry);
  has_dropped_promise = has_dropped_promise || is_promised_elsewhere(entry);
  erase_entries_elsewhere(job);
  if (entry != job) {
    // An array's other members move too, so it asks again once it is in the new queue.
    choosing.at(job).starts = pending.starts(job);
    withdraw_promises_of(job);
    dequeue(job);
  } else if (pending.starts(job) == 1) {
    dequeue(job);
  } else {
    pending.set_starts(job, pending.starts(job) - 1, pending.promised_starts(job));
  }
}

void PlannerState::cancel_start(const Run& run) {
  const Demand demand = run.holder.demand(1);
  const bool moves_job = run.moves_job;
  runs.remove(run, now);
  has_freed_resources = true;
  if (moves_job) {
    if (const auto original = choosing.find(demand.job); original != choosing.end()) {
      set_demand(original->second);
    }
    return;
  }
  if (const uint32_t starts = pending.starts(demand.job); starts > 0) {
    pending.set_starts(demand.job, starts + 1, pending.promised_starts(demand.job));
    return;
  }
  Association& association = associations.of(demand.who);
  // An array's other starts may be in a backlog, where a new demand would replace them.
  for (LimitCounter* counter : association.counters) {
    if (const auto others = counter->backlog.find(demand.job); others != counter->backlog.end()) {
      ++others->second.starts;
      return;
    }
  }
  enqueue(association, demand);
}

void PlannerState::end_run(const Run& run) {
  if (BudgetCounter* budget = run.holder.association->budget) {
    budget->unsettled = std::min(budget->unsettled + run.set_aside, kEndlessCost);
  }
  if (run.followers.empty()) {
    runs.remove(run, now);
    return;
  }
  const Follower& first = run.followers.front();
  Run next{.id = first.id,
           .holder = run.holder,
           .placements = run.placements,
           .start = now,
           .end = claim_end(now, first.time_limit),
           .chain = run.chain,
           .followers = {run.followers.begin() + 1, run.followers.end()}};
  next.holder.job = first.job;
  next.holder.since = first.since;
  next.holder.needs.time_limit = first.time_limit;
  runs.remove(run, now);
  runs.add(std::move(next), now);
}

void PlannerState::apply_claim(const Promise& promise, int64_t times) {
  const PlannedJob& holder = promise.holder;
  const Window window{promise.undated_claim_from.value_or(promise.slot.start),
                      end_of(promise.slot.start, holder.needs.time_limit)};
  cluster.claim(window, promise.slot.placements, holder.needs.footprint.licences, holder, times);
  Associations::count(*holder.association, holder.association->load_for(holder.needs), times);
}

void PlannerState::promise(Promise made) {
  const PlannedJob& holder = promises.emplace_back(std::move(made)).holder;
  apply_claim(promises.back(), 1);
  licence_promises += promises.back().is_for_licence ? 1 : 0;
  pending.set_starts(holder.job, pending.starts(holder.job),
                     pending.promised_starts(holder.job) + 1);
  // Without this, one user could take every persistent promise before fairshare saw any usage.
  if (promises.back().is_persistent) {
    associations.charge_in_advance(*holder.association, load_of(holder.needs.footprint), 1, now);
    pending.update_fairshare(*holder.association);
  }
}

PlannerState::Promises::iterator PlannerState::withdraw(Promises::iterator promise,
                                                        bool is_starting) {
  const PlannedJob& holder = promise->holder;
  apply_claim(*promise, -1);
  licence_promises -= promise->is_for_licence ? 1 : 0;
  pending.set_starts(holder.job, pending.starts(holder.job),
                     pending.promised_starts(holder.job) - 1);
  if (promise->is_persistent) {
    associations.charge_in_advance(*holder.association, load_of(holder.needs.footprint), -1, now);
  }
  if (const auto& replaced = promise->replaced;
      replaced && !is_starting && pending.starts(replaced->job) > 0) {
    pending.move(replaced->job, replaced->position);
  }
  return promises.erase(promise);
}

void PlannerState::withdraw_all() {
  withdraw_if([](const Promise& /*promise*/) { return true; });
}

uint64_t PlannerState::spare_cores() {
  constexpr uint64_t kCoresPerSpareCore = 500;
  return policy.discipline == Discipline::adaptive
             ? cluster.idle().free_cores(now) / kCoresPerSpareCore
             : 0;
}

bool PlannerState::would_take_spare_cores(uint64_t cores, Duration guess, Time since) {
  const uint64_t spare = spare_cores();
  if (spare == 0 || guess < kShortRun || pending.priorities().is_aged(since)) {
    return false;
  }
  // A job that needs nearly the whole cluster could otherwise not start even on an idle one.
  const uint64_t free = cluster.timeline().free_cores(now);
  return cores <= free && cores + spare > free && cores + spare <= cluster.idle().free_cores(now);
}

}  // namespace drover
