#include "core/model/status/job_status.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/base/text.hpp"

namespace drover {

std::string_view to_string(State state) {
  constexpr std::array<std::string_view, value_of(State::kCount)> kNames = {
      "queued",  "held",      "waiting", "running",  "suspended",
      "exiting", "succeeded", "failed",  "cancelled"};
  return kNames.at(value_of(state));
}

Result<State> parse_state(std::string_view text) {
  std::vector<std::string> names;
  for (const State state : kStates) {
    if (names.emplace_back(to_string(state)) == lowercase(text)) {
      return state;
    }
  }
  return fail(Fault::invalid, "{} is not a state; use one of {}", quote(text), join(names, ", "));
}

std::string_view to_string(Reason reason) {
  constexpr std::array<std::string_view, value_of(Reason::kCount)> kNames = {
      "none",      "exited",       "signalled",     "time_limit", "memory_limit", "cpu_limit",
      "cancelled", "dependency",   "bad_directory", "bad_output", "bad_command",  "node_fault",
      "lost",      "members",      "prologue",      "no_account", "stage_in",     "stage_out",
      "preempted", "checkpointed", "requeued"};
  return kNames.at(value_of(reason));
}

StateCounts& StateCounts::operator+=(const StateCounts& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus{});
  return *this;
}

StateCounts& StateCounts::operator-=(const StateCounts& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::minus{});
  return *this;
}

int64_t StateCounts::on_nodes() const {
  return (*this)[State::running] + (*this)[State::suspended] + (*this)[State::exiting];
}

int64_t StateCounts::ended() const {
  return (*this)[State::succeeded] + (*this)[State::failed] + (*this)[State::cancelled];
}

int64_t StateCounts::total() const { return std::reduce(counts.begin(), counts.end()); }

StateCounts JobStatus::state_counts() const {
  StateCounts state_counts = array ? array->touched : StateCounts{};
  state_counts[array ? array->untouched_state : state] += array ? array->untouched : 1;
  return state_counts;
}

int64_t JobStatus::busy_cores() const {
  int64_t cores = 0;
  if (allocation && is_on_node(state) && !has_lent_cores()) {
    for (const NodeShare& share : allocation->shares) {
      cores += share.is_vacated ? 0 : share.resources.cores;
    }
  }
  return cores;
}

std::optional<Duration> JobStatus::run_time(Time now) const {
  if (!started) {
    return std::nullopt;
  }
  return std::max(suspended_since.value_or(ended.value_or(now)) - *started - suspended_for,
                  Duration(0));
}

std::optional<Duration> JobStatus::time_limit(const JobSpec& spec) const {
  if (started && allocation) {
    return allocation->time_limit;
  }
  return raised_limit ? raised_limit : spec.time_limit;
}

void JobStatus::redact() {
  using enum Reason;
  constexpr std::array kQuoting = {bad_directory, bad_output, bad_command,
                                   stage_in,      members,    node_fault};
  constexpr std::string_view kWithheld = "only its owner is told more";
  if (std::ranges::count(kQuoting, outcome.reason) > 0 || (array && outcome.reason == none)) {
    outcome.detail = kWithheld;
  }
  if (outcome.undelivered) {
    outcome.undelivered = kWithheld;
  }
  outcome.written = {};
}

State pending_state(const JobStatus& job, const JobStatus& array) {
  if (job.is_held()) {
    return State::held;
  }
  const bool waits = job.awaits_dependencies || array.awaits_dependencies || array.awaits_time;
  return waits ? State::waiting : State::queued;
}

JobStatus initial_status(const JobDefinition& definition) {
  const JobSpec& spec = definition.spec;
  JobStatus status{.is_held_by_user = spec.hold,
                   .awaits_dependencies = spec.has_dependencies(false),
                   .awaits_time = spec.start_after > definition.submitted};
  const JobStatus each{.is_held_by_user = spec.hold,
                       .awaits_dependencies = spec.has_dependencies(true)};
  status.state = pending_state(each, status);
  if (spec.array) {
    status.array = ArrayTally{.untouched = spec.size(), .untouched_state = status.state};
  }
  return status;
}

JobStatus untouched_status(const JobSpec& spec, const JobStatus& array) {
  JobStatus member{.state = array.array.value().untouched_state,
                   .is_held_by_user = array.is_held_by_user,
                   .awaits_dependencies = spec.has_dependencies(true),
                   .is_held_by_operator = array.is_held_by_operator,
                   .system_hold = array.system_hold};
  if (member.state == State::cancelled) {
    member.ended = array.ended;
    member.outcome = {
        .reason = array.outcome.reason, .detail = array.outcome.detail, .skip = array.outcome.skip};
    member.revision = array.revision;
  }
  return member;
}

DependencyVerdict DependencyStatus::verdict(const Dependency& dependency) const {
  const Condition condition = dependency.condition;
  if (condition == Condition::started &&
      (started == DependencyVerdict::met || (dependency.or_ended && has_left_queue))) {
    return DependencyVerdict::met;
  }
  if (!ended) {
    return DependencyVerdict::open;
  }
  const bool is_refuted =
      condition == Condition::started ||
      (condition == Condition::succeeded && succeeded != DependencyVerdict::met) ||
      (condition == Condition::not_succeeded && passes_on == SkipCause::unneeded) ||
      (dependency.heeds_halt && passes_on == SkipCause::halt);
  if (is_refuted) {
    return DependencyVerdict::impossible;
  }
  return awaits_delivery ? DependencyVerdict::open : DependencyVerdict::met;
}

DependencyStatus dependency_status_of(const JobStatus& status) {
  const auto verdict = [](bool met, bool impossible) {
    if (impossible) {
      return DependencyVerdict::impossible;
    }
    return met ? DependencyVerdict::met : DependencyVerdict::open;
  };
  const StateCounts state_counts = status.state_counts();
  const bool ended = has_ended(status.state);
  const int64_t unsuccessful = state_counts[State::failed] + state_counts[State::cancelled];
  DependencyStatus dependency_status{
      .succeeded = verdict(status.state == State::succeeded, unsuccessful > 0), .ended = ended};
  const std::optional<SkipCause> skip = status.outcome.skip;
  int64_t unneeded = skip == SkipCause::unneeded ? 1 : 0;
  bool halts = skip == SkipCause::halt;
  if (const std::optional<ArrayTally>& tally = status.array) {
    const bool all_started = tally->started == state_counts.total();
    const uint32_t ended_untouched = has_ended(tally->untouched_state) ? tally->untouched : 0;
    dependency_status.started =
        verdict(all_started, tally->never_started > 0 || (ended && !all_started));
    dependency_status.has_left_queue =
        tally->started + tally->never_started + ended_untouched == state_counts.total();
    dependency_status.awaits_delivery = tally->awaiting_delivery > 0;
    unneeded = tally->unneeded + (unneeded * ended_untouched);
    halts = halts || tally->halting > 0;
  } else {
    dependency_status.started = verdict(status.has_started(), ended && !status.has_started());
    dependency_status.has_left_queue = status.has_started() || ended;
    dependency_status.awaits_delivery = status.awaits_delivery;
    halts = halts || (status.state == State::failed && status.outcome.exit_code == kHaltExitCode);
  }
  if (halts || unsuccessful > unneeded) {
    dependency_status.passes_on = halts ? SkipCause::halt : SkipCause::failure;
  }
  return dependency_status;
}

Event event_of(const JobId& id, const JobStatus& status, Time now) {
  return {
      id, now, status.state, status.outcome.reason, status.attempts, dependency_status_of(status)};
}

}  // namespace drover
