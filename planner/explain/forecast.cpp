#include "planner/explain/forecast.hpp"

#include <algorithm>
#include <utility>

#include "core/base/limits.hpp"

namespace drover {
namespace {

/// These bound the time that one forecast can take.
constexpr size_t kMostStarts = 250'000;
constexpr size_t kMostConservativeStarts = 5000;
constexpr size_t kMostIdleSteps = 2000;

}  // namespace

Forecast::Forecast(Planner planner, Time now)
    : planner_(std::move(planner)),
      simulator_(planner_, {[this](const Decisions::Start& start) { return on_start(start); },
                            [this](const Simulator::Ending& ending) { on_end(ending); }}),
      now_(now) {}

void Forecast::add_queued(const Demand& demand, const JobStatus& status) {
  planner_.set_demand(demand, now_);
  if (const int64_t queued = status.state_counts()[State::queued];
      std::cmp_greater(queued, demand.starts) || !demand.elsewhere.empty()) {
    known_[demand.job] = {demand, queued - demand.starts};
  }
}

void Forecast::add_running(const Demand& demand, const JobStatus& attempt,
                           std::optional<Duration> extended_limit) {
  planner_.restore(demand, attempt, now_);
  simulator_.add(demand.job, attempt, extended_limit, now_);
  known_.try_emplace(demand.job, Known{demand});
}

void Forecast::settle_queue(Demand& demand, const std::string& other_queue) {
  for (DemandElsewhere& other : std::exchange(demand.elsewhere, {})) {
    if (other.who.queue == other_queue) {
      demand.who = std::move(other.who);
      demand.needs = std::move(other.needs);
      demand.starts -= std::min(demand.starts, 1U);
      planner_.set_demand(demand, now_);
      has_new_demand_ = has_new_demand_ || demand.starts > 0;
    }
  }
}

void Forecast::plan(bool is_thorough) {
  do {
    simulator_.plan(now_, is_thorough);
  } while (std::exchange(has_new_demand_, false));
}

Duration Forecast::on_start(const Decisions::Start& start) {
  ++starts_;
  if (const auto known = known_.find(start.job);
      known != known_.end() && !known->second.demand.elsewhere.empty()) {
    settle_queue(known->second.demand, start.other_queue);
  }
  if (planned_starts_) {
    planned_starts_->push_back({start.job, start.allocation, now_});
  }
  if (start.job == watched_ && starts_awaited_ > 0 && --starts_awaited_ == 0) {
    watched_start_ = {start.job, start.allocation, now_, start.other_queue};
  }
  return start.allocation.time_limit.value_or(kNoTimeLimit);
}

void Forecast::on_end(const Simulator::Ending& ending) {
  const auto known = known_.find(ending.job);
  if (known != known_.end() && (ending.is_requeued() || known->second.backlog-- > 0)) {
    known->second.demand.starts = planner_.starts_wanted(ending.job) + 1;
    planner_.set_demand(known->second.demand, now_);
  }
}

bool Forecast::begin(JobNumber job, uint64_t members_ahead) {
  watched_ = job;
  starts_awaited_ = members_ahead + 1;
  plan(true);
  return starts_awaited_ == 0;
}

Forecast::Start Forecast::run() {
  const size_t most = planner_.policy().promises() > 1 ? kMostConservativeStarts : kMostStarts;
  // A recurring reservation yields events for ever, so steps in which nothing starts are bounded
  // too.
  for (size_t idle_steps = 0; starts_awaited_ > 0;) {
    const Time next = std::min(simulator_.next_event(), arrival_ ? arrival_->since : kNever);
    if (next == kNever) {
      return {.why_unknown = "nothing in its way has a time limit"};
    }
    if (starts_ >= most || next >= limits::kLatestTime ||
        idle_steps > kMostIdleSteps + known_.size() + starts_) {
      return {.why_unknown = "it lies too far ahead"};
    }
    now_ = std::max(now_, next);
    simulator_.finish(now_);
    if (arrival_ && arrival_->since <= now_) {
      planner_.set_demand(*std::exchange(arrival_, std::nullopt), now_);
    }
    const size_t before = starts_;
    plan(false);
    idle_steps = starts_ == before ? idle_steps + 1 : 0;
  }
  return {.time = now_};
}

std::vector<Forecast::PlannedStart> Forecast::starts_until(Time until, size_t most) {
  planned_starts_.emplace();
  plan(true);
  for (size_t steps = 0; starts_ < most && steps < kMostIdleSteps + known_.size() + most &&
                         simulator_.next_event() <= until;
       ++steps) {
    now_ = std::max(now_, simulator_.next_event());
    simulator_.finish(now_);
    plan(false);
  }
  return std::exchange(planned_starts_, std::nullopt).value();
}

}  // namespace drover
