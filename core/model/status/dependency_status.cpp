#include "core/model/status/dependency_status.hpp"

#include "core/base/assert.hpp"

namespace drover {
namespace {

/// Whether a parent that has ended can no longer meet a condition that it has not met so far.
bool rules_out(const DependencyStatus& parent, Condition condition) {
  switch (condition) {
    case Condition::started:
      return true;
    case Condition::succeeded:
      return parent.succeeded != DependencyVerdict::met;
    case Condition::not_succeeded:
      return parent.passes_on == SkipCause::unneeded;
    case Condition::ended:
      return false;
    case Condition::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

}  // namespace

DependencyVerdict DependencyStatus::verdict(const Dependency& dependency) const {
  const Condition condition = dependency.condition;
  if (condition == Condition::started &&
      (started == DependencyVerdict::met || (dependency.or_ended && has_left_queue))) {
    return DependencyVerdict::met;
  }
  if (!ended) {
    return DependencyVerdict::open;
  }
  if (rules_out(*this, condition) || (dependency.heeds_halt && passes_on == SkipCause::halt)) {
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
  const StateCounts counts = status.state_counts();
  const bool ended = has_ended(status.state);
  const int64_t unsuccessful = counts[State::failed] + counts[State::cancelled];
  DependencyStatus result{.succeeded = verdict(status.state == State::succeeded, unsuccessful > 0),
                          .ended = ended};
  const std::optional<SkipCause> skip = status.outcome.skip;
  int64_t unneeded = skip == SkipCause::unneeded ? 1 : 0;
  bool halts = skip == SkipCause::halt;
  if (const std::optional<ArrayTally>& tally = status.array) {
    const bool all_started = tally->started == counts.total();
    const uint32_t ended_untouched = has_ended(tally->untouched_state) ? tally->untouched : 0;
    result.started = verdict(all_started, tally->never_started > 0 || (ended && !all_started));
    result.has_left_queue =
        tally->started + tally->never_started + ended_untouched == counts.total();
    result.awaits_delivery = tally->awaiting_delivery > 0;
    unneeded = tally->unneeded + (unneeded * ended_untouched);
    halts = halts || tally->halting > 0;
  } else {
    result.started = verdict(status.has_started(), ended && !status.has_started());
    result.has_left_queue = status.has_started() || ended;
    result.awaits_delivery = status.awaits_delivery;
    halts = halts || (status.state == State::failed && status.outcome.exit_code == kHaltExitCode);
  }
  if (halts || unsuccessful > unneeded) {
    result.passes_on = halts ? SkipCause::halt : SkipCause::failure;
  }
  return result;
}

}  // namespace drover
