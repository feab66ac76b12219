#include "core/job_status.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/text.hpp"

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

Census& Census::operator+=(const Census& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus{});
  return *this;
}

Census& Census::operator-=(const Census& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::minus{});
  return *this;
}

int64_t Census::on_nodes() const {
  return (*this)[State::running] + (*this)[State::suspended] + (*this)[State::exiting];
}

int64_t Census::ended() const {
  return (*this)[State::succeeded] + (*this)[State::failed] + (*this)[State::cancelled];
}

int64_t Census::total() const { return std::reduce(counts.begin(), counts.end()); }

Census JobStatus::census() const {
  Census census = array ? array->touched : Census{};
  census[array ? array->untouched_state : state] += array ? array->untouched : 1;
  return census;
}

int64_t JobStatus::busy_cores() const {
  int64_t cores = 0;
  if (allocation && is_on_node(state) && !has_lent_cores()) {
    for (const Share& share : allocation->shares) {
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
}

State pending_state(const JobStatus& job, const JobStatus& array) {
  if (job.held) {
    return State::held;
  }
  const bool waits = job.awaits_dependencies || array.awaits_dependencies || array.awaits_time;
  return waits ? State::waiting : State::queued;
}

JobStatus initial_status(const JobDefinition& definition) {
  const JobSpec& spec = definition.spec;
  JobStatus status{.held = spec.hold,
                   .awaits_dependencies = spec.has_dependencies(false),
                   .awaits_time = spec.start_after > definition.submitted};
  const JobStatus each{.held = spec.hold, .awaits_dependencies = spec.has_dependencies(true)};
  status.state = pending_state(each, status);
  if (spec.array) {
    status.array = ArrayTally{.untouched = spec.size(), .untouched_state = status.state};
  }
  return status;
}

JobStatus untouched_status(const JobSpec& spec, const JobStatus& array) {
  JobStatus member{.state = array.array.value().untouched_state,
                   .held = array.held,
                   .awaits_dependencies = spec.has_dependencies(true),
                   .is_held_by_operator = array.is_held_by_operator};
  if (member.state == State::cancelled) {
    member.ended = array.ended;
    member.outcome = {.reason = array.outcome.reason, .detail = array.outcome.detail};
  }
  return member;
}

Verdict Standing::verdict(Condition condition) const {
  if (condition == Condition::started) {
    return started;
  }
  if (condition == Condition::succeeded) {
    return succeeded;
  }
  if (!ended) {
    return Verdict::open;
  }
  const bool refuted = condition == Condition::not_succeeded && succeeded == Verdict::met;
  return refuted ? Verdict::impossible : Verdict::met;
}

Standing standing_of(const JobStatus& status) {
  const auto verdict = [](bool met, bool impossible) {
    if (impossible) {
      return Verdict::impossible;
    }
    return met ? Verdict::met : Verdict::open;
  };
  const Census census = status.census();
  const bool ended = has_ended(status.state);
  bool all_started = status.attempts > 0;
  bool some_never_will = ended && !all_started;
  if (status.array) {
    all_started = status.array->started == census.total();
    some_never_will = status.array->never_started > 0 || (ended && !all_started);
  }
  return {.started = verdict(all_started, some_never_will),
          .succeeded = verdict(status.state == State::succeeded,
                               census[State::failed] + census[State::cancelled] > 0),
          .ended = ended};
}

Event event_of(const JobId& id, const JobStatus& status, Time now) {
  return {id, now, status.state, status.outcome.reason, status.attempts, standing_of(status)};
}

}  // namespace drover
