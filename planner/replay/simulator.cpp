#include "planner/replay/simulator.hpp"

#include <algorithm>

namespace drover {

Time Simulator::Attempt::end() const {
  return !since || length == kNoTimeLimit ? kNever : *since + std::max(length - ran, Duration(0));
}

void Simulator::schedule(AllocationId id, const Attempt& attempt) {
  attempts_[id] = attempt;
  ends_.emplace(attempt.end(), id);
}

void Simulator::add(JobNumber job, const JobStatus& attempt, std::optional<Duration> extended_limit,
                    Time now) {
  const Allocation& allocation = attempt.allocation.value();
  const Duration limit = allocation.time_limit.value_or(kNoTimeLimit);
  const PreemptionRequest preemption = attempt.preemption.value_or(PreemptionRequest{});
  const Duration ran = attempt.run_time(now).value();
  const Duration length =
      preemption.eviction == Eviction::none ? extended_limit.value_or(limit) : limit;
  // An attempt that is stopping or past its limit still holds its nodes, so it ends a little later.
  const Duration soon = ran + std::max<Duration>(preemption.grace, std::chrono::seconds(1));
  schedule(
      allocation.id,
      {job, limit,
       attempt.state == State::exiting || preemption.requeues() || length <= ran ? soon : length,
       ran, attempt.state == State::suspended ? std::nullopt : std::optional(now),
       preemption.eviction});
}

Time Simulator::next_event() const {
  return std::min(wake_, ends_.empty() ? kNever : ends_.begin()->first);
}

void Simulator::finish(Time now) {
  while (!ends_.empty() && ends_.begin()->first <= now) {
    const AllocationId id = ends_.extract(ends_.begin()).value().second;
    const Attempt attempt = attempts_.extract(id).mapped();
    const Duration ran = attempt.ran + (now - attempt.since.value());
    const Ending ending{attempt.job, ran, attempt.limit, attempt.eviction, attempt.suspensions};
    const bool is_reported = callbacks_.reports_run_times && !ending.is_requeued();
    planner_->release({.allocation = id, .ran = is_reported ? std::optional(ran) : std::nullopt},
                      now);
    callbacks_.on_end(ending);
  }
}

void Simulator::obey(const Decisions::Order& order, Time now) {
  Attempt attempt = attempts_.at(order.allocation);
  ends_.erase({attempt.end(), order.allocation});
  attempt.ran += now - attempt.since.value_or(now);
  attempt.since = order.preemption.is_suspended ? std::nullopt : std::optional(now);
  attempt.suspensions += order.preemption.is_suspended ? 1 : 0;
  attempt.eviction = order.preemption.eviction;
  if (attempt.eviction != Eviction::none) {
    attempt.length =
        order.preemption.requeues() ? attempt.ran : std::min(attempt.length, attempt.limit);
  }
  schedule(order.allocation, attempt);
  if (order.preemption.is_suspended) {
    planner_->on_suspended(order.allocation, now);
  }
}

void Simulator::plan(Time now, bool is_thorough) {
  for (bool has_orders = true; has_orders; finish(now)) {
    const Decisions decisions = planner_->plan(now, is_thorough);
    for (const Decisions::Start& start : decisions.starts) {
      schedule(start.allocation.id, {.job = start.job,
                                     .limit = start.allocation.time_limit.value_or(kNoTimeLimit),
                                     .length = callbacks_.on_start(start),
                                     .since = now});
    }
    for (const Decisions::Order& order : decisions.orders) {
      obey(order, now);
    }
    wake_ = decisions.wake;
    has_orders = !decisions.orders.empty() || (!ends_.empty() && ends_.begin()->first <= now);
  }
}

}  // namespace drover
