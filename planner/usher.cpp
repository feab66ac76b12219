#include "planner/usher.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace drover {
namespace {

using Phase = Run::Phase;

/// The cores on each node that suspended jobs claim but do not use.
std::map<size_t, Resources> idle_cores(const Runs& runs) {
  std::map<size_t, Resources> idle;
  for (const Run* run : runs.suspended() | std::views::values) {
    for (const NodePlacement& seat : run->seats) {
      idle[seat.node].cores += seat.resources.cores;
    }
  }
  return idle;
}

}  // namespace

void Usher::offer(const Run& run) {
  const Duration limit = run.holder.needs.time_limit;
  Allocation allocation{.id = run.id,
                        .time_limit = limit == kNoTimeLimit ? std::nullopt : std::optional(limit),
                        .makes_way = run.makes_way};
  allocation.shares.reserve(run.seats.size());
  for (const auto& [node, resources, slots] : run.seats) {
    allocation.shares.push_back(
        {board_->estate.nodes()[node].name, board_->estate.incarnation(node), resources, slots});
  }
  decisions_->starts.push_back({run.holder.job, std::move(allocation), run.promised});
  board_->predictor.learn_wait(board_->now - run.holder.since, board_->now);
}

void Usher::order(const Run& run, PreemptionRequest preemption) {
  if (preemption.eviction == Eviction::none && run.holder.needs.may_extend && !run.may_extend) {
    preemption.eviction = Eviction::overtime;  // It replaces the order that said so.
  }
  decisions_->orders.push_back({run.holder.job, run.id, std::move(preemption)});
}

void Usher::start_pending(Applicant job, Clearance clearance, std::optional<Time> promised) {
  board_->take(job.job);
  admit(std::move(job), std::move(clearance), promised);
}

void Usher::admit(Applicant job, Clearance clearance, std::optional<Time> promised) {
  Board& board = *board_;
  const Time now = board.now;
  const Needs& needs = job.needs;
  Run run{.id = AllocationId{++board.last_allocation},
          .seats = std::move(clearance.seats),
          .phase = clearance.victims.empty() ? Phase::running : Phase::awaiting,
          .start = now,
          .end = claim_end(now, needs.time_limit),
          .promised = promised,
          .may_extend = needs.may_extend};
  run.makes_way =
      job.access.makes_way && std::ranges::any_of(run.seats, [&](const NodePlacement& seat) {
        return board.estate.calendar().next_bar(seat.node, job.access, now).has_value();
      });
  run.holder = std::move(job);
  for (const Victim& victim : clearance.victims) {
    // Until it is told, its start is when it may be told at the latest.
    run.start = std::max(run.start, now + evict(*victim.run, run, victim.is_overdue));
  }
  if (const Run& added = board.runs.add(std::move(run), now); added.phase == Phase::running) {
    offer(added);
  }
}

void Usher::curb(Run& run, std::string beneficiary) {
  board_->runs.change(run, board_->now, [&](Run& curbed) {
    curbed.may_extend = false;
    curbed.end = std::max(curbed.end, board_->now);
  });
  order(run, {.eviction = Eviction::overtime, .beneficiary = std::move(beneficiary)});
}

Duration Usher::evict(Run& victim, const Run& winner, bool is_overdue) {
  Board& board = *board_;
  const Time now = board.now;
  std::string beneficiary = "job " + to_string(JobId{winner.holder.job});
  if (victim.phase == Phase::awaiting) {
    board.abandon(victim);
    return {};
  }
  if (is_overdue && victim.may_extend && victim.phase == Phase::running) {
    curb(victim, beneficiary);
  }
  if (is_overdue || victim.is_suspended()) {
    return std::clamp<Duration>(victim.end - now, {},
                                victim.is_suspended() ? Duration(0) : Duration::max());
  }
  const Preemption how = board.estate.preemption(winner.holder.vantage, victim.holder).value();
  if (how == Preemption::suspend) {
    board.runs.change(victim, now, [&](Run& run) {
      run.phase = Phase::suspending;
      run.time_left = run.end == kFarOff ? kNoTimeLimit : std::max(run.end - now, Duration(0));
      run.end = claim_end(winner.end, run.time_left);
    });
    order(victim, {.is_suspended = true, .beneficiary = std::move(beneficiary)});
    return {};
  }
  const Duration grace =
      board.estate.treatment_as_victim(winner.holder.vantage, *victim.holder.party->who)
          .preempt_grace;
  board.runs.change(victim, now, [&](Run& run) {
    run.phase = Phase::leaving;
    run.end = now + grace;
  });
  order(victim,
        {.eviction = how == Preemption::checkpoint ? Eviction::checkpoint : Eviction::requeue,
         .grace = grace,
         .beneficiary = std::move(beneficiary)});
  return grace;
}

void Usher::admit_awaiting() {
  Board& board = *board_;
  if (board.runs.awaiting().empty()) {
    return;
  }
  const Timeline& timeline = board.estate.timeline();
  std::map<size_t, Resources> idle = idle_cores(board.runs);
  NamedAmounts licences_in_use = timeline.licences_held();
  const Runs::Some awaiting = board.runs.awaiting();
  for (const Run* run : awaiting | std::views::values) {
    licences_in_use -= run->holder.needs.footprint.licences;
    for (const NodePlacement& seat : run->seats) {
      idle[seat.node] += seat.resources;
    }
  }
  const auto is_clear = [&](const NodePlacement& seat) {
    return seat.resources.fits_in(
        timeline.capacity(seat.node).less(timeline.held(seat.node).less(idle[seat.node])));
  };
  for (Run* run : awaiting | std::views::values) {
    const NamedAmounts& licences = run->holder.needs.footprint.licences;
    const NamedAmounts free_licences = NamedAmounts(timeline.licences()) -= licences_in_use;
    if (!std::ranges::all_of(run->seats, is_clear) || !licences.fits_in(free_licences)) {
      const Time deadline = run->start + kLongestDeparture;
      decisions_->wake =
          deadline > board.now ? std::min(decisions_->wake, deadline) : decisions_->wake;
      continue;
    }
    licences_in_use += licences;
    for (const NodePlacement& seat : run->seats) {
      idle[seat.node] -= seat.resources;
    }
    board.runs.change(*run, board.now, [&](Run& admitted) {
      admitted.phase = Phase::running;
      admitted.start = board.now;
      admitted.end = claim_end(board.now, admitted.holder.needs.time_limit);
    });
    offer(*run);
  }
}

void Usher::resume_suspended() {
  Board& board = *board_;
  const Timeline& timeline = board.estate.timeline();
  std::map<size_t, Resources> idle = idle_cores(board.runs);
  // A drained node keeps its jobs.
  const auto is_clear = [&](const NodePlacement& seat) {
    const NodeRecord& node = board.estate.nodes()[seat.node];
    const uint32_t busy = timeline.held(seat.node).cores - idle[seat.node].cores;
    return (node.state == NodeState::up || node.state == NodeState::drained) &&
           busy + std::min(seat.resources.cores, node.capacity.cores) <= node.capacity.cores;
  };
  for (Run* run : Runs::Some(board.runs.suspended()) | std::views::values) {
    if (!std::ranges::all_of(run->seats, is_clear)) {
      continue;
    }
    for (const NodePlacement& seat : run->seats) {
      idle[seat.node].cores -= seat.resources.cores;
    }
    board.runs.change(*run, board.now, [&](Run& resumed) {
      resumed.phase = Phase::running;
      resumed.end = claim_end(board.now, resumed.time_left);
    });
    order(*run, {});
    requeue_if_barred(*run);
  }
}

void Usher::abandon_stale() {
  Board& board = *board_;
  const auto is_making_way = [&](const Run* run) {
    return run->phase == Phase::leaving || run->phase == Phase::suspending ||
           (run->phase == Phase::running && !run->may_extend && run->end <= board.now);
  };
  const auto is_clearing = [&](const NodePlacement& seat) {
    return std::ranges::any_of(board.runs.on_node(seat.node), is_making_way);
  };
  for (const Run* run : Runs::Some(board.runs.awaiting()) | std::views::values) {
    const bool has_hope =
        std::ranges::any_of(run->seats, is_clearing) ||
        (!run->holder.needs.footprint.licences.amounts.empty() &&
         std::ranges::any_of(board.runs.licensed() | std::views::values, is_making_way));
    if (!has_hope || run->start + kLongestDeparture <= board.now) {
      board.abandon(*run);
    }
  }
}

void Usher::requeue_if_barred(Run& run) {
  Board& board = *board_;
  if (!run.makes_way || run.phase != Phase::running) {
    return;
  }
  for (const NodePlacement& seat : run.seats) {
    if (const auto bar = board.estate.calendar().next_bar(seat.node, run.holder.access, board.now);
        bar && bar->second.start <= board.now) {
      const Duration grace =
          board.policy.treatment(Credential::queue, run.holder.party->who->queue).preempt_grace;
      board.runs.change(run, board.now, [&](Run& leaving) {
        leaving.phase = Phase::leaving;
        leaving.end = board.now + grace;
      });
      // A job that has no way to save its state is simply queued again.
      order(run, {.eviction = Eviction::checkpoint,
                  .grace = grace,
                  .beneficiary = "reservation " + bar->first->name});
      return;
    }
  }
}

void Usher::enforce_reservations() {
  Board& board = *board_;
  const Calendar& calendar = board.estate.calendar();
  const bool has_changed = board.calendar_changes <= board.now;
  board.calendar_changes = calendar.next_change(board.now);
  if (!has_changed || calendar.reservations().empty()) {
    return;
  }
  for (Run* run : Runs::Some(board.runs.extending()) | std::views::values) {
    const auto is_open_at = [&](Time time) {
      return board.estate.is_open(run->seats, run->holder.access, time, Duration(1));
    };
    if (run->phase == Phase::running && !is_open_at(board.now) &&
        !is_open_at(std::max(board.now, run->end))) {
      curb(*run, "a reservation");
    }
  }
  std::set<AllocationId> making_way;
  for (const auto& [id, run] : board.runs.all()) {
    if (run.makes_way) {
      making_way.insert(id);
    }
  }
  for (const AllocationId id : making_way) {
    requeue_if_barred(*board.runs.find(id));
  }
}

}  // namespace drover
