#include "planner/explain/forecast.hpp"

#include <algorithm>
#include <utility>

#include "core/base/limits.hpp"
#include "planner/explain/ranking.hpp"
#include "planner/pass/planner_state.hpp"

namespace drover {
namespace {

/// These bound the time that one forecast can take.
constexpr size_t kMostStarts = limits::kJobsReadInFull;
constexpr size_t kMostConservativeStarts = 5000;
constexpr size_t kMostIdleSteps = 2000;

constexpr std::string_view kTooFarAhead = "it lies too far ahead";

}  // namespace

Forecast::Forecast(Planner planner, Time now)
    : planner_(std::move(planner)),
      simulator_(planner_, {[this](const Decisions::Start& start) { return on_start(start); },
                            [this](const Simulator::Ending& ending) { on_end(ending); }}),
      now_(now) {
  for (const NodeRecord& node : planner_.state().cluster.nodes()) {
    if (node.can_be_woken()) {
      sleepers_.emplace(node.awake_at(now), node);
    }
  }
}

Time Forecast::next_event() {
  return std::min(simulator_.next_event(), sleepers_.empty() ? kNever : sleepers_.begin()->first);
}

void Forecast::add_queued(Demand demand, const JobStatus& status, uint32_t weight) {
  const int64_t backlog = status.state_counts()[State::queued] - demand.starts;
  if (weight > 1) {
    demand.starts =
        static_cast<uint32_t>(std::min<uint64_t>(uint64_t{demand.starts} * weight, UINT32_MAX / 2));
    stand_ins_.insert(demand.job);
  }
  if (backlog > 0 || !demand.elsewhere.empty()) {
    known_[demand.job] = {demand, backlog};
  }
  planner_.set_demand(std::move(demand), now_);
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
  while (!sleepers_.empty() && sleepers_.begin()->first <= now_) {
    NodeRecord node = std::move(sleepers_.extract(sleepers_.begin()).mapped());
    node.state = NodeState::up;
    node.power.phase = PowerPhase::on;
    node.facts.leaves_at =
        node.power.lifetime ? std::optional(now_ + *node.power.lifetime) : std::nullopt;
    planner_.update({std::move(node)}, now_);
  }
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
    auto& [starts, has_met_stand_in] = *planned_starts_;
    has_met_stand_in = has_met_stand_in || stand_ins_.contains(start.job);
    if (!has_met_stand_in) {
      starts.push_back({start.job, start.allocation, now_});
    }
  }
  if (start.job == watched_ && starts_awaited_ > 0) {
    --starts_awaited_;
    if (starts_awaited_ == 0) {
      watched_start_ = {start.job, start.allocation, now_, start.other_queue};
    }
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

std::optional<Forecast::Progress> Forecast::progress() {
  if (planner_.starts_wanted(watched_) == 0) {
    // An array at its running limit asks for no start until one of its members ends.
    return known_.contains(watched_) ? std::optional(Progress{now_, starts_awaited_, starts_})
                                     : std::nullopt;
  }
  const Demand demand = planner_.state().pending.candidate(watched_).planned_job().demand(1);
  return Progress{now_, count_starts_ahead(planner_.state(), demand) + starts_awaited_, starts_};
}

Forecast::Start Forecast::extrapolate(const std::optional<Progress>& earlier) {
  const std::optional<Progress> later = progress();
  if (!earlier || !later) {
    return {.why_unknown = kTooFarAhead};
  }
  uint64_t gained = earlier->starts_left - std::min(earlier->starts_left, later->starts_left);
  // Fairshare moves a job up and down the queue, but one that is far back gains on average as many
  // places as jobs start.
  if (const size_t made = later->starts_made - earlier->starts_made;
      (gained == 0 || gained > made) && later->starts_left > made) {
    gained = made;
  }
  if (gained > 0) {
    const auto wait = (later->time - earlier->time) *
                      (static_cast<double>(later->starts_left) / static_cast<double>(gained));
    if (wait < limits::kLatestTime - now_) {
      return {.time = now_ + std::chrono::round<Duration>(wait), .is_estimate = true};
    }
  }
  return {.why_unknown = kTooFarAhead};
}

Forecast::Start Forecast::run() {
  // The start is an estimate anyway if jobs stand for others, so the forecast then ends sooner.
  const size_t most = planner_.policy().promises() > 1 ? kMostConservativeStarts
                                                       : kMostStarts / (stand_ins_.empty() ? 1 : 2);
  std::optional<Time> halfway;
  std::optional<Progress> progress_by_halfway;
  // A recurring reservation yields events for ever, so steps in which nothing starts are bounded
  // too.
  for (size_t idle_steps = 0; starts_awaited_ > 0;) {
    const Time next = std::min(next_event(), arrival_ ? arrival_->since : kNever);
    if (next == kNever) {
      return {.why_unknown = "nothing in its way has a time limit"};
    }
    if (starts_ >= most && halfway && now_ > halfway) {
      return extrapolate(progress_by_halfway);
    }
    if (starts_ >= most / 2 && !halfway) {
      halfway = now_;
      progress_by_halfway = progress();
    }
    if (next >= limits::kLatestTime || idle_steps > kMostIdleSteps + known_.size() + starts_) {
      return {.why_unknown = kTooFarAhead};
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

Forecast::PlannedStarts Forecast::starts_until(Time until, size_t most) {
  planned_starts_.emplace();
  plan(true);
  for (size_t steps = 0; starts_ < most && !planned_starts_->has_met_stand_in &&
                         steps < kMostIdleSteps + known_.size() + most && next_event() <= until;
       ++steps) {
    now_ = std::max(now_, next_event());
    simulator_.finish(now_);
    plan(false);
  }
  return std::exchange(planned_starts_, std::nullopt).value();
}

}  // namespace drover
