#include "core/model/status/array_summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/model/status/dependency_status.hpp"

namespace drover {
namespace {

void end_array(JobStatus& array, const StateCounts& state_counts, Time now) {
  Outcome& outcome = array.outcome;
  array.ended = now;
  if (state_counts[State::succeeded] == state_counts.total()) {
    array.state = State::succeeded;
    outcome.reason = Reason::exited;
    return;
  }
  const bool was_cancelled = outcome.reason != Reason::none;
  array.state =
      was_cancelled || state_counts[State::failed] == 0 ? State::cancelled : State::failed;
  if (!was_cancelled) {
    outcome.reason = Reason::members;
    outcome.detail.insert(
        0, fmt::format("of its {} members, {} failed and {} were cancelled", state_counts.total(),
                       state_counts[State::failed], state_counts[State::cancelled]));
  }
  if (outcome.exit_code == 0) {
    outcome.exit_code.reset();
  }
}

}  // namespace

void count_end(const JobStatus& member, ArrayTally& tally) {
  tally.unneeded += member.outcome.skip == SkipCause::unneeded ? 1 : 0;
  tally.halting += dependency_status_of(member).passes_on == SkipCause::halt ? 1 : 0;
  tally.awaiting_delivery += member.awaits_delivery ? 1 : 0;
  tally.keeping_files += member.keeps_files() ? 1 : 0;
}

void uncount_end(const JobStatus& member, ArrayTally& tally) {
  ArrayTally own;
  count_end(member, own);
  tally.unneeded -= own.unneeded;
  tally.halting -= own.halting;
  tally.awaiting_delivery -= own.awaiting_delivery;
  tally.keeping_files -= own.keeping_files;
}

bool has_too_many_failures(const JobStatus& job, const JobSpec& spec) {
  if (!job.array || !spec.array || !spec.array->max_failures || job.array->is_held_for_failures) {
    return false;
  }
  const StateCounts counts = job.state_counts();
  return counts[State::failed] - job.array->excused_failures >= *spec.array->max_failures &&
         counts.live() > counts.on_nodes();
}

void summarise_array(JobStatus& array, const JobSpec& spec, Time now) {
  ArrayTally& tally = array.array.value();
  if (!has_ended(tally.untouched_state)) {
    tally.untouched_state = pending_state(untouched_status(spec, array), array);
  }
  const StateCounts state_counts = array.state_counts();
  if (tally.is_held_for_failures) {
    // The count starts again when the array is released.
    tally.excused_failures = static_cast<uint32_t>(state_counts[State::failed]);
    tally.is_held_for_failures = array.is_held_by_user;
  }
  if (state_counts.live() == 0) {
    end_array(array, state_counts, now);
    return;
  }
  // The array shows the first of these states that any of its members has.
  constexpr std::array kByPrecedence = {State::running, State::exiting, State::suspended,
                                        State::queued,  State::waiting, State::held};
  array.state =
      *std::ranges::find_if(kByPrecedence, [&](State state) { return state_counts[state] > 0; });
}

}  // namespace drover
