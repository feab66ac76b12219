#include "planner/pass/decision_applier.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/base/assert.hpp"

namespace drover {
namespace {

using Phase = Run::Phase;

/// The cores on each node that suspended jobs claim but do not use.
std::map<size_t, Resources> idle_cores(const RunTable& runs) {
  std::map<size_t, Resources> idle;
  for (const Run* run : runs.suspended() | std::views::values) {
    for (const NodePlacement& placement : run->placements) {
      idle[placement.node].cores += placement.resources.cores;
    }
  }
  return idle;
}

/// A desktop's owner may come back at any time, and an agent of release 0.1.0 knows no chains.
bool takes_chains(const NodeRecord& node) {
  return !node.facts.is_desktop && node.facts.revision > 0;
}

bool may_resume_jobs(NodeState state) {
  switch (state) {
    case NodeState::up:
    case NodeState::drained:
      return true;
    case NodeState::down:
    case NodeState::suspect:
    case NodeState::occupied:
      return false;
    case NodeState::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

}  // namespace

void DecisionApplier::offer(const Run& run) {
  const Duration limit = run.holder.needs.time_limit;
  Allocation allocation{.id = run.id,
                        .time_limit = limit == kNoTimeLimit ? std::nullopt : std::optional(limit),
                        .makes_way = run.makes_way,
                        .chain = run.chain};
  allocation.shares.reserve(run.placements.size());
  for (const auto& [node, resources, slots] : run.placements) {
    allocation.shares.push_back(
        {state_->cluster.nodes()[node].name, state_->cluster.incarnation(node), resources, slots});
  }
  decisions_->starts.push_back({run.holder.job, std::move(allocation), run.promised,
                                run.moves_job ? run.holder.association->who->queue : ""});
  state_->end_choice(run.holder.job);
  state_->predictor.learn_wait(state_->now - run.holder.since, state_->now);
}

void DecisionApplier::order(const Run& run, PreemptionRequest preemption) {
  if (preemption.eviction == Eviction::none && run.holder.needs.may_extend && !run.may_extend) {
    // Each order replaces the last, so the end of overtime must be repeated.
    preemption.eviction = Eviction::overtime;
  }
  decisions_->orders.push_back({run.holder.job, run.id, std::move(preemption)});
}

void DecisionApplier::start_pending(PlannedJob job, StartPlan start_plan,
                                    std::optional<Time> promised) {
  state_->take_start(job.job);
  const bool may_open_chain = state_->chains.has_room() && job.association->budget == nullptr &&
                              !state_->pending.is_empty() &&
                              state_->chains.depth_for(job, state_->now) > 0;
  start_job(std::move(job), std::move(start_plan), promised, may_open_chain);
}

void DecisionApplier::follow(Run& head, PlannedJob job) {
  state_->take_start(job.job);
  const AllocationId id{++state_->last_allocation};
  state_->chains.add_follower(head, {id, job.job, job.since, job.needs.time_limit});
  offer({.id = id, .holder = std::move(job), .placements = head.placements, .chain = head.chain});
}

void DecisionApplier::start_job(PlannedJob job, StartPlan start_plan, std::optional<Time> promised,
                                bool may_open_chain) {
  PlannerState& state = *state_;
  const Time now = state.now;
  const Needs& needs = job.needs;
  Run run{.id = AllocationId{++state.last_allocation},
          .placements = std::move(start_plan.placements),
          .phase = start_plan.victims.empty() ? Phase::running : Phase::awaiting,
          .start = now,
          .end = claim_end(now, needs.time_limit),
          .promised = promised,
          .may_extend = needs.may_extend,
          .moves_job = job.job != job_of_entry(job.job)};
  job.job = job_of_entry(job.job);
  run.makes_way =
      job.access.makes_way &&
      std::ranges::any_of(run.placements, [&](const NodePlacement& placement) {
        return state.cluster.calendar().next_blocking(placement.node, job.access, now).has_value();
      });
  run.holder = std::move(job);
  if (may_open_chain && run.phase == Phase::running && run.placements.size() == 1 &&
      !run.makes_way && !run.moves_job &&
      takes_chains(state.cluster.nodes()[run.placements.front().node])) {
    run.chain = run.id;
    state.chains.add(run, true);
  }
  for (const Victim& victim : start_plan.victims) {
    // While the run awaits victims, `start` is the time by which they should all have gone.
    run.start = std::max(run.start, now + evict(*victim.run, run, victim.is_overdue));
  }
  if (const Run& added = state.runs.add(std::move(run), now); added.phase == Phase::running) {
    offer(added);
  }
}

void DecisionApplier::end_overtime(Run& run, std::string beneficiary) {
  state_->runs.change(run, state_->now, [&](Run& changed) {
    changed.may_extend = false;
    changed.end = std::max(changed.end, state_->now);
  });
  order(run, {.eviction = Eviction::overtime, .beneficiary = std::move(beneficiary)});
}

void DecisionApplier::suspend(Run& victim, Time winner_end, std::string beneficiary) {
  const Time now = state_->now;
  state_->runs.change(victim, now, [&](Run& run) {
    run.phase = Phase::suspending;
    run.time_left = run.end == kFarOff ? kNoTimeLimit : std::max(run.end - now, Duration(0));
    run.end = claim_end(winner_end, run.time_left);
  });
  order(victim, {.is_suspended = true, .beneficiary = std::move(beneficiary)});
}

void DecisionApplier::requeue(Run& run, Eviction eviction, Duration grace,
                              std::string beneficiary) {
  state_->runs.change(run, state_->now, [&](Run& leaving) {
    leaving.phase = Phase::leaving;
    leaving.end = state_->now + grace;
  });
  order(run, {.eviction = eviction, .grace = grace, .beneficiary = std::move(beneficiary)});
}

Duration DecisionApplier::evict(Run& victim, const Run& winner, bool is_overdue) {
  PlannerState& state = *state_;
  const Time now = state.now;
  std::string beneficiary = "job " + to_string(JobId{winner.holder.job});
  if (victim.phase == Phase::awaiting) {
    state.cancel_start(victim);
    return {};
  }
  if (is_overdue && victim.may_extend && victim.phase == Phase::running) {
    end_overtime(victim, beneficiary);
  }
  if (victim.is_suspended()) {
    return {};
  }
  if (is_overdue) {
    return std::max(victim.end - now, Duration(0));
  }
  const TimelineId preemptor = winner.holder.timeline_id;
  const Duration grace =
      state.cluster.policy_as_victim(preemptor, *victim.holder.association->who).preempt_grace;
  switch (state.cluster.preemption(preemptor, victim.holder).value()) {
    case Preemption::suspend:
      suspend(victim, winner.end, std::move(beneficiary));
      return {};
    case Preemption::requeue:
      requeue(victim, Eviction::requeue, grace, std::move(beneficiary));
      return grace;
    case Preemption::checkpoint:
      requeue(victim, Eviction::checkpoint, grace, std::move(beneficiary));
      return grace;
    case Preemption::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

void DecisionApplier::start_awaiting() {
  PlannerState& state = *state_;
  if (state.runs.awaiting().empty()) {
    return;
  }
  const Timeline& timeline = state.cluster.timeline();
  // The timeline also holds the claims of suspended and awaiting runs, which are not really in use.
  std::map<size_t, Resources> idle = idle_cores(state.runs);
  NamedAmounts licences_in_use = timeline.licences_held();
  const RunTable::Subset awaiting = state.runs.awaiting();
  for (const Run* run : awaiting | std::views::values) {
    licences_in_use -= run->holder.needs.footprint.licences;
    for (const NodePlacement& placement : run->placements) {
      idle[placement.node] += placement.resources;
    }
  }
  const auto is_free = [&](const NodePlacement& placement) {
    return placement.resources.fits_in(
        timeline.capacity(placement.node)
            .less(timeline.held(placement.node).less(idle[placement.node])));
  };
  for (Run* run : awaiting | std::views::values) {
    const NamedAmounts& licences = run->holder.needs.footprint.licences;
    const NamedAmounts free_licences = NamedAmounts(timeline.licences()) -= licences_in_use;
    if (!std::ranges::all_of(run->placements, is_free) || !licences.fits_in(free_licences)) {
      const Time deadline = run->start + kLongestWaitForVictims;
      decisions_->wake =
          deadline > state.now ? std::min(decisions_->wake, deadline) : decisions_->wake;
      continue;
    }
    licences_in_use += licences;
    for (const NodePlacement& placement : run->placements) {
      idle[placement.node] -= placement.resources;
    }
    state.runs.change(*run, state.now, [&](Run& started) {
      started.phase = Phase::running;
      started.start = state.now;
      started.end = claim_end(state.now, started.holder.needs.time_limit);
    });
    offer(*run);
  }
}

void DecisionApplier::resume_suspended() {
  PlannerState& state = *state_;
  const Timeline& timeline = state.cluster.timeline();
  std::map<size_t, Resources> idle = idle_cores(state.runs);
  const auto is_free = [&](const NodePlacement& placement) {
    const NodeRecord& node = state.cluster.nodes()[placement.node];
    const uint32_t busy = timeline.held(placement.node).cores - idle[placement.node].cores;
    return may_resume_jobs(node.state) &&
           busy + std::min(placement.resources.cores, node.capacity.cores) <= node.capacity.cores;
  };
  for (Run* run : RunTable::Subset(state.runs.suspended()) | std::views::values) {
    if (!std::ranges::all_of(run->placements, is_free)) {
      continue;
    }
    for (const NodePlacement& placement : run->placements) {
      idle[placement.node].cores -= placement.resources.cores;
    }
    state.runs.change(*run, state.now, [&](Run& resumed) {
      resumed.phase = Phase::running;
      resumed.end = claim_end(state.now, resumed.time_left);
    });
    order(*run, {});
    requeue_if_reserved(*run);
  }
}

void DecisionApplier::cancel_stalled_starts() {
  PlannerState& state = *state_;
  const auto is_making_way = [&](const Run* run) { return run->is_making_way(state.now); };
  const auto is_being_freed = [&](const NodePlacement& placement) {
    return std::ranges::any_of(state.runs.on_node(placement.node), is_making_way);
  };
  for (const Run* run : RunTable::Subset(state.runs.awaiting()) | std::views::values) {
    const bool may_still_start =
        std::ranges::any_of(run->placements, is_being_freed) ||
        (!run->holder.needs.footprint.licences.amounts.empty() &&
         std::ranges::any_of(state.runs.licensed() | std::views::values, is_making_way));
    if (!may_still_start || run->start + kLongestWaitForVictims <= state.now) {
      state.cancel_start(*run);
    }
  }
}

void DecisionApplier::requeue_if_reserved(Run& run) {
  const PlannerState& state = *state_;
  if (!run.makes_way || run.phase != Phase::running) {
    return;
  }
  for (const NodePlacement& placement : run.placements) {
    if (const auto blocking =
            state.cluster.calendar().next_blocking(placement.node, run.holder.access, state.now);
        blocking && blocking->second.start <= state.now) {
      const Duration grace =
          state.policy.job_policy(Credential::queue, run.holder.association->who->queue)
              .preempt_grace;
      // A job that has no way to save its state is simply queued again.
      requeue(run, Eviction::checkpoint, grace, "reservation " + blocking->first->name);
      return;
    }
  }
}

void DecisionApplier::enforce_reservations() {
  PlannerState& state = *state_;
  const ReservationCalendar& calendar = state.cluster.calendar();
  const bool has_changed = state.calendar_changes <= state.now;
  state.calendar_changes = calendar.next_change(state.now);
  if (!has_changed || calendar.reservations().empty()) {
    return;
  }
  for (Run* run : RunTable::Subset(state.runs.extending()) | std::views::values) {
    const auto is_open_at = [&](Time time) {
      return state.cluster.is_open(run->placements, run->holder.access, time, Duration(1));
    };
    if (run->phase == Phase::running && !is_open_at(state.now) &&
        !is_open_at(std::max(state.now, run->end))) {
      end_overtime(*run, "a reservation");
    }
  }
  std::set<AllocationId> making_way;
  for (const auto& [id, run] : state.runs.all()) {
    if (run.makes_way) {
      making_way.insert(id);
    }
  }
  for (const AllocationId id : making_way) {
    requeue_if_reserved(*state.runs.find(id));
  }
}

}  // namespace drover
