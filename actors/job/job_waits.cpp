// The part of Job that acts on the end of a wait for a dependency or a time.

#include <algorithm>
#include <utility>

#include "actors/job/job_step.hpp"

namespace drover {

void Job::on(const StartTimeReached& reached, Step& step) {
  const JobSpec& spec = definition_.spec;
  if (has_ended(status_.state)) {
    return;
  }
  if (reached.due == spec.start_after && std::exchange(status_.awaits_time, false)) {
    refresh_pending(step);
  }
  if (spec.may_delay_retries()) {
    end_retry_waits(reached.due, step);
  }
  if (reached.due == spec.start_before) {
    cancel_for_late_start(step);
  }
}

void Job::end_retry_waits(Time due, Step& step) {
  const auto end_if_due = [&](Index index, const JobStatus& job) {
    if (job.retry_at && *job.retry_at <= due) {
      change(index, step, [](JobStatus& waiting) { waiting.retry_at.reset(); });
    }
  };
  end_if_due(std::nullopt, status_);
  for (const MemberIndex index : members_.live()) {
    end_if_due(index, *members_.touched(index));
  }
}

void Job::cancel_for_late_start(Step& step) {
  const Outcome why{.reason = Reason::cancelled, .detail = std::string(kMissedLatestStart)};
  cancel_all(why, std::nullopt, step,
             status_.state_counts().on_nodes() == 0 ? kAllStates : kPendingStates);
}

void Job::on(const DependenciesMet& met, Step& step) {
  if (met.revision != definition_.dependencies_revision) {
    return;
  }
  for (const MemberIndex index : met.members) {
    // After a retry, members are told again what they know already.
    if (const JobStatus* known = members_.touched(index);
        known == nullptr || known->awaits_dependencies) {
      change(index, step, [](JobStatus& member) { member.awaits_dependencies = false; });
    }
  }
  if (met.members.empty() && !has_ended(status_.state) &&
      std::exchange(status_.awaits_dependencies, false)) {
    refresh_pending(step);
  }
}

void Job::skip_untouched(const DependencyImpossible& impossible, Step& step) {
  ArrayTally& tally = status_.array.value();
  const auto is_untouched = [&](MemberIndex index) {
    return members_.touched(index) == nullptr && members_.state_of(index, status_);
  };
  if (tally.untouched > 1 && !has_ended(tally.untouched_state) &&
      std::ranges::count_if(impossible.members, is_untouched) == tally.untouched) {
    tally.untouched_state = State::cancelled;
    tally.skip_detail = impossible.detail;
    status_.outcome.skip = impossible.cause;
    step.changed = true;
  }
}

void Job::on(const DependencyImpossible& impossible, Step& step) {
  if (impossible.revision != definition_.dependencies_revision || has_ended(status_.state)) {
    return;
  }
  if (definition_.spec.waits_when_impossible) {
    for (const MemberIndex index : impossible.members) {
      change(index, step, [](JobStatus& member) { member.has_impossible_dependency = true; });
    }
    if (impossible.members.empty() && !std::exchange(status_.has_impossible_dependency, true)) {
      step.changed = true;
      step.note = impossible.detail;
    }
    return;
  }
  const Outcome why{
      .reason = Reason::dependency, .detail = impossible.detail, .skip = impossible.cause};
  if (!impossible.members.empty()) {
    skip_untouched(impossible, step);
  }
  for (const MemberIndex index : impossible.members) {
    // A retry of the parent can reverse a verdict that the member has acted on already.
    if (const JobStatus* known = members_.touched(index);
        known == nullptr || known->awaits_dependencies) {
      cancel(index, why, std::nullopt, step);
    }
  }
  if (impossible.members.empty()) {
    cancel_all(why, std::nullopt, step,
               status_.state_counts().on_nodes() == 0 ? kAllStates : kPendingStates);
  }
  if (step.changed && impossible.cause != SkipCause::unneeded) {
    for (const Dependency& dependency : definition_.spec.dependencies) {
      if (dependency.memberwise || impossible.members.empty()) {
        step.commit.skipped_after.push_back(dependency.parent.number);
      }
    }
  }
}

}  // namespace drover
