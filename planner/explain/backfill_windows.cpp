#include "planner/explain/backfill_windows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "planner/explain/diagnosis.hpp"
#include "planner/pass/planner_state.hpp"

namespace drover {
namespace {

using namespace std::chrono_literals;

/// The time limits at which a job would begin to overlap a promise or a reservation, longest first.
std::set<Duration, std::greater<>> time_limit_steps(PlannerState& state, const Credentials& who,
                                                    Duration longest) {
  constexpr size_t kMost = 20;
  const ReservationCalendar& calendar = state.cluster.calendar();
  std::set<Duration, std::greater<>> limits;
  const auto add = [&](Time time) {
    if (time >= state.now + 1s) {
      limits.insert(std::min<Duration>(std::chrono::floor<std::chrono::seconds>(time - state.now),
                                       limits::kDuration));
    }
  };
  for (const Promise& promise : state.promises) {
    add(promise.undated_claim_from.value_or(promise.slot.start));
  }
  for (size_t i = 0; i < calendar.reservations().size(); ++i) {
    const Reservation& reservation = calendar.reservations()[i];
    if (const auto window = calendar.window(i, state.now);
        window && !admits(reservation, who, kNoTimeLimit)) {
      add(window->start);
      add(state.now + reservation.max_time.value_or(Duration(0)));
    }
  }
  while (limits.size() > kMost) {
    limits.erase(limits.begin());
  }
  limits.erase(limits.begin(), limits.lower_bound(longest));
  limits.insert(longest);
  return limits;
}

BackfillWindow backfill_window_for(PlannerState& state, const Credentials& who, Duration limit) {
  const Timeline& timeline = state.cluster.timeline(state.cluster.timeline_id_of(who));
  const ReservationCalendar& calendar = state.cluster.calendar();
  const NodeAccess access = calendar.access_of(who, {.time_limit = limit, .is_rerunnable = false});
  BackfillWindow backfill_window;
  for (size_t node = 0; node < state.cluster.nodes().size(); ++node) {
    const Resources available = timeline.free_now(node, state.now, limit);
    if (available.cores > 0 && state.cluster.timeline().is_open(node, access, state.now, limit)) {
      ++backfill_window.nodes;
      backfill_window.cores += available.cores;
      backfill_window.gpus += available.others.of(kGpus);
      backfill_window.largest =
          std::max(backfill_window.largest, {available.cores, available.memory});
    }
  }
  return backfill_window;
}

void keep_within(BackfillWindow& backfill_window, const Load& headroom, const QueueConfig& queue) {
  backfill_window.cores = std::min(backfill_window.cores, headroom[LimitedResource::cores]);
  backfill_window.gpus =
      std::min(backfill_window.gpus, headroom[LimitedResource::gpus] / kWholeGpu);
  backfill_window.nodes =
      static_cast<uint32_t>(std::min<uint64_t>(backfill_window.nodes, backfill_window.cores));
  Resources& largest = backfill_window.largest;
  const uint64_t most_cores = queue.max_cores
                                  ? std::min<uint64_t>(*queue.max_cores, backfill_window.cores)
                                  : backfill_window.cores;
  const Bytes most_memory =
      std::min(queue.max_memory.value_or(largest.memory), Bytes{headroom[LimitedResource::memory]});
  largest = least_of(largest, {static_cast<uint32_t>(most_cores), most_memory});
}

/// Why no new job of the association could start at all, apart from its limits on running jobs.
std::optional<std::string> why_nothing_can_start(const PlannerState& state,
                                                 const Association& association) {
  for (const LimitCounter* counter : association.counters) {
    if (counter->pending_jobs >= counter->rule.limits->queued.soft) {
      return fmt::format("{} is at its limit of {} in line", counter->rule.subject(),
                         counted(counter->rule.limits->queued.soft, "job"));
    }
  }
  if (state.policy.discipline == Discipline::fcfs && !state.promises.empty()) {
    return fmt::format("under fcfs nothing passes job {}",
                       value_of(job_of_entry(state.promises.front().holder.job)));
  }
  return std::nullopt;
}

}  // namespace

BackfillWindows find_backfill_windows(Planner& planner, const Credentials& who) {
  PlannerState& state = planner.state();
  const Association& association = state.associations.of(who);
  const QueueConfig& queue = *state.policy.queue(who.queue);
  const Load headroom = association.headroom(LimitTier::hard);
  BackfillWindows found;
  for (const LimitedResource resource : kLimitedResources) {
    Load load;
    // An endless load passes every limit that is set, which yields a description of that limit.
    load[resource] = Limit::kNone;
    if (auto limit = limit_in_the_way(state, association, load, LimitTier::hard)) {
      found.caveats.push_back(std::move(*limit));
    }
  }
  if (auto why = why_nothing_can_start(state, association)) {
    found.caveats.push_back(std::move(*why));
    return found;
  }
  BackfillWindow longer;
  for (const Duration limit : time_limit_steps(state, who, queue.max_time.value_or(kNoTimeLimit))) {
    BackfillWindow backfill_window = backfill_window_for(state, who, limit);
    keep_within(backfill_window, headroom, queue);
    if (headroom[LimitedResource::jobs] > 0 && backfill_window.cores > 0 &&
        backfill_window != std::exchange(longer, backfill_window)) {
      backfill_window.time_limit = limit == kNoTimeLimit ? std::nullopt : std::optional(limit);
      found.openings.push_back(backfill_window);
    }
  }
  return found;
}

}  // namespace drover
