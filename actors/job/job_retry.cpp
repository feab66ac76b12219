#include <algorithm>
#include <cmath>

#include "actors/job/job.hpp"
#include "actors/job/job_step.hpp"
#include "core/base/text.hpp"
#include "core/model/node/placement.hpp"
#include "core/model/status/array_summary.hpp"
#include "core/model/status/lifecycle.hpp"

namespace drover {

// The part of Job that deals with failures: it runs jobs again that have ended, gives them more
// memory, and holds an array that is going wrong.

namespace {

bool may_be_retried(const JobStatus& job) {
  return job.state == State::failed || job.state == State::cancelled;
}

}  // namespace

void Job::revive(const JobId& id, JobStatus& job, const Revival& revival, bool holds, Step& step) {
  Retried& counts = step.retry_done.value().counts;
  ++(job.outcome.reason == Reason::dependency ? counts.restored : counts.retried);
  if (job.started) {
    // It was charged when it ended.
    step.commit.earlier_attempts.push_back({id, job});
  }
  lifecycle::revive(job);
  job.keeps_revision = false;
  job.request = revival.request;
  job.is_held_by_user = holds;
}

void Job::reopen_array(const JobRetry& retry) {
  ArrayTally& tally = status_.array.value();
  Outcome& outcome = status_.outcome;
  if (retry.takes_untouched || tally.untouched == 0) {
    tally.untouched_state = State::queued;
    tally.skip_detail.clear();
  }
  // Untouched members that stay cancelled get their cause from the array.
  if (!has_ended(tally.untouched_state) || outcome.reason == Reason::members) {
    const auto skip = has_ended(tally.untouched_state) ? outcome.skip : std::nullopt;
    outcome = {.usage = outcome.usage, .undelivered = outcome.undelivered};
    outcome.skip = skip;
  }
  status_.ended.reset();
  status_.has_impossible_dependency = false;
}

void Job::revive_members(const JobRetry& retry, Step& step) {
  ArrayTally& tally = status_.array.value();
  if (!members_.is_loaded()) {
    members_ = Members(*reader_, definition_.number, tally);
  }
  // These are taken first, while the array still says why its untouched members have ended.
  std::vector<const Revival*> taken;
  for (const Revival& revival : retry.revivals) {
    const MemberIndex index = revival.index.value();
    const std::optional<State> state = members_.state_of(index, status_);
    if (state == State::cancelled) {
      members_.touch_even_if_cancelled(index, definition_.spec, status_);
      taken.push_back(&revival);
      continue;
    }
    const auto newer = collected_.extract(index);
    if (auto member = newer ? newer.mapped() : reader_->record({definition_.number, index});
        !state && member && may_be_retried(*member)) {
      // It was charged under the definition that it ended with.
      member->keeps_revision = member->revision != definition_.revision;
      charge(index, *member, withdrawal_of_end(*member), step);
      members_.take_back(index, std::move(*member), tally);
      taken.push_back(&revival);
    }
  }
  const bool takes_untouched =
      retry.takes_untouched && has_ended(tally.untouched_state) && tally.untouched > 0;
  if (taken.empty() && !takes_untouched) {
    return;
  }
  if (takes_untouched) {
    Retried& counts = step.retry_done.value().counts;
    const bool were_skipped =
        untouched_status(definition_.spec, status_).outcome.reason == Reason::dependency;
    (were_skipped ? counts.restored : counts.retried) += tally.untouched;
  }
  const bool had_ended = has_ended(status_.state);
  const bool lifts_hold = std::exchange(tally.is_held_for_failures, false);
  if (had_ended || has_ended(tally.untouched_state)) {
    reopen_array(retry);
  }
  if (had_ended) {
    status_.state = State::queued;
    status_.is_held_by_user = false;
  }
  status_.is_held_by_user =
      status_.is_held_by_user || (retry.holds && (had_ended || takes_untouched));
  for (const Revival* revival : taken) {
    change(revival->index, step, [&](JobStatus& member) {
      revive({definition_.number, revival->index}, member, *revival, retry.holds, step);
      // The member ended while its array was on hold, or before that.
      member.is_held_by_operator = member.is_held_by_operator || status_.is_held_by_operator;
    });
  }
  if (lifts_hold && !retry.holds) {
    change_all(step, [](JobStatus& job) { job.is_held_by_user = false; });
  }
  tally.excused_failures = static_cast<uint32_t>(tally.touched[State::failed]);
  step.changed = true;
}

void Job::on(const JobRetry& retry, Step& step) {
  step.retry_done = RetryDone{definition_.number};
  const std::optional<Time> ended = has_ended(status_.state) ? status_.ended : std::nullopt;
  const Charge withdrawal = ended ? withdrawal_of_end(status_) : Charge{};
  if (status_.array) {
    revive_members(retry, step);
  } else if (may_be_retried(status_)) {
    revive({definition_.number}, status_, retry.revivals.at(0), retry.holds, step);
    refresh_pending(step);
  }
  if (!step.changed) {
    return;
  }
  step.note = "retried by " + retry.user;
  const JobSpec& spec = definition_.spec;
  if (ended) {
    step.commit.reopened = {*ended, references_of(spec), spec.mail};
    step.commit.charges.push_back(withdrawal);
  }
  if (ended && spec.throttle) {
    status_.awaits_dependencies = true;
    refresh_pending(step);
  }
}

std::optional<Bytes> Job::more_memory_for(const JobStatus& job) const {
  const std::optional<RetryRules>& rules = definition_.spec.retry_rules;
  if (!rules || !rules->memory_factor) {
    return std::nullopt;
  }
  ResourceRequest request = job.resources(definition_.spec);
  const uint64_t present = request.total(kMemory).value_or(0);
  const auto nodes = reader_->nodes();
  FitChecker cluster({});
  for (const NodeRecord& node : nodes) {
    cluster.set(node, node.capacity);
  }
  const auto fits = [&](uint64_t memory) {
    request.set_total(kMemory, memory);
    Footprint footprint = footprint_of(request);
    footprint.licences = {};
    return cluster.has_room_for(footprint);
  };
  const auto grown =
      static_cast<uint64_t>(std::ceil(static_cast<double>(present) * *rules->memory_factor));
  uint64_t too_much = std::min(grown, rules->most_memory.value_or(Bytes{grown}).count) + 1;
  // A search by halves finds the most that fits.
  uint64_t most = present;
  for (uint64_t tried = too_much - 1; tried > most; tried = most + ((too_much - most) / 2)) {
    (fits(tried) ? most : too_much) = tried;
  }
  return most > present ? std::optional(Bytes{most}) : std::nullopt;
}

void Job::hold_if_failing(Step& step) {
  if (status_.launched_ahead() > 0 || !has_too_many_failures(status_, definition_.spec)) {
    return;
  }
  change_all(step, [](JobStatus& job) { job.is_held_by_user = true; });
  ArrayTally& tally = status_.array.value();
  tally.is_held_for_failures = true;
  step.note = fmt::format("held, since {} failed", counted(tally.touched[State::failed], "member"));
}

}  // namespace drover
