#include "core/model/status/lifecycle.hpp"

#include <algorithm>
#include <utility>

#include "core/base/assert.hpp"

namespace drover::lifecycle {
namespace {

/// Doubles the time limit for the next attempt, up to the longest that the job may have. Returns
/// whether the job may be requeued with more time.
bool raise_limit(JobStatus& job, const JobSpec& spec) {
  const std::optional<Duration> had = job.allocation.value().time_limit;
  if (spec.overrun != Overrun::requeue || !had || !spec.longest_time ||
      *had >= *spec.longest_time) {
    return false;
  }
  job.raised_limit = std::min(2 * *had, *spec.longest_time);
  return true;
}

void end_suspension(JobStatus& job, Time now) {
  const Time since = std::exchange(job.suspended_since, std::nullopt).value_or(now);
  job.suspended_for += std::max(now - since, Duration(0));
}

void wait_before_retry(JobStatus& job, Duration delay, Time now) {
  if (delay > Duration(0)) {
    // Whole seconds let one timer serve many members of an array.
    job.retry_at = std::chrono::ceil<std::chrono::seconds>(now + delay);
  }
}

/// Counts a failure, and returns whether the job has a retry for it.
bool spend_retry_on_failure(JobStatus& job, const JobSpec& spec, Time now) {
  const RetryRules rules = spec.retry_rules.value_or(RetryRules{});
  if (++job.failures > spec.retries || !rules.covers(job.outcome.reason, job.outcome.exit_code)) {
    return false;
  }
  wait_before_retry(job, rules.delay_after(job.failures), now);
  return true;
}

/// Counts an attempt that did not succeed, and returns whether the job gets another.
bool runs_again(JobStatus& job, const JobSpec& spec, bool gets_more_memory, Time now) {
  const auto interrupt = [&] {
    ++job.interruptions;
    return true;
  };
  const auto spend_retry = [&] { return spend_retry_on_failure(job, spec, now); };
  switch (job.outcome.reason) {
    case Reason::memory_limit:
      return gets_more_memory ? interrupt() : spend_retry();
    case Reason::preempted:
    case Reason::requeued:
      return interrupt();
    case Reason::checkpointed:
      return ++job.checkpoints < kMostCheckpoints ? interrupt() : spend_retry();
    case Reason::time_limit:
      return raise_limit(job, spec) ? interrupt() : spend_retry();
    case Reason::node_fault:
      return true;
    case Reason::no_account:
      return !spec.command.is_interactive;  // The user of an interactive job is waiting for it.
    case Reason::lost:
      return spec.rerunnable && ++job.losses < kMostLosses;
    case Reason::prologue:   // The site has refused the job.
    case Reason::stage_out:  // The job has run, and its results are waiting to be fetched.
      return false;
    case Reason::none:
    case Reason::exited:
    case Reason::signalled:
    case Reason::cpu_limit:
    case Reason::scratch_limit:
    case Reason::cancelled:
    case Reason::dependency:
    case Reason::bad_directory:
    case Reason::bad_output:
    case Reason::bad_command:
    case Reason::members:
    case Reason::stage_in:
      return spend_retry();
    case Reason::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

const ExitRule* exit_rule_for(const Outcome& outcome, const JobSpec& spec) {
  if (outcome.reason != Reason::exited && outcome.reason != Reason::signalled) {
    return nullptr;
  }
  const int32_t ending =
      outcome.signal ? ExitRule::kSignalled + *outcome.signal : outcome.exit_code.value_or(-1);
  const auto rule = std::ranges::find_if(spec.exit_rules, [&](const ExitRule& one) {
    return std::ranges::count(one.endings, ending) > 0;
  });
  return rule == spec.exit_rules.end() ? nullptr : &*rule;
}

/// Counts the attempt against the rule, and returns the job's next state.
State follow(const ExitRule& rule, JobStatus& job, Time now) {
  if (++job.failures <= rule.retries) {
    wait_before_retry(job, rule.delay, now);
    return State::queued;
  }
  if (rule.holds) {
    job.is_held_by_user = true;
    return State::queued;
  }
  return job.outcome.is_success() ? State::succeeded : State::failed;
}

/// Whether a later report gives the real cause of an earlier failure. A parallel program fails when
/// one of its nodes does, and its exit often arrives before that node's own report.
bool explains(Reason later, const Outcome& earlier) {
  return (later == Reason::lost || later == Reason::memory_limit) && !earlier.is_success() &&
         (earlier.reason == Reason::exited || earlier.reason == Reason::signalled);
}

Outcome typical_outcome(AttemptEnd end) {
  switch (end) {
    case AttemptEnd::succeeded:
      return {.reason = Reason::exited, .exit_code = 0};
    case AttemptEnd::failed:
      return {.reason = Reason::exited, .exit_code = 1};
    case AttemptEnd::failed_for_good:
      return {.reason = Reason::stage_out};
    case AttemptEnd::interrupted:
      return {.reason = Reason::preempted};
    case AttemptEnd::overran:
      return {.reason = Reason::time_limit};
    case AttemptEnd::checkpointed:
      return {.reason = Reason::checkpointed};
    case AttemptEnd::out_of_memory:
      return {.reason = Reason::memory_limit};
    case AttemptEnd::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

/// A node that is lost after the script is known to have done its work takes nothing from the job.
bool outlives_node(const JobStatus& job) {
  return job.settled == AttemptEnd::succeeded || job.settled == AttemptEnd::checkpointed;
}

void mention_kept_files(JobStatus& job) {
  if (!job.kept.empty() && !job.outcome.undelivered) {
    job.outcome.undelivered =
        fmt::format("attempt {} could not deliver all that it wrote", job.kept.back().attempt);
  }
}

/// Takes the attempt's times from the node, since the server may have been down when it ended. If
/// the node's clock is plainly wrong, only the duration is taken.
void adopt_times(JobStatus& job, const AttemptResult& result, Time now) {
  if (!result.started || !result.ended || *result.started < Time{} ||
      *result.ended < *result.started) {
    return;
  }
  const Time offered = std::min(job.started.value(), now);
  const bool is_plausible = offered <= *result.started && *result.ended <= now;
  job.ended = is_plausible ? *result.ended : now;
  job.started = std::max(offered, *job.ended - (*result.ended - *result.started));
}

}  // namespace

void start(JobStatus& job, const Allocation& allocation, Time now) {
  job.state = State::running;
  job.is_start_unconfirmed = !job.has_started();
  ++job.attempts;
  job.allocation = allocation;
  job.started = now;
  job.outcome = {};
  job.stop_grace.reset();
  job.settled.reset();
  job.preemption.reset();
  job.suspended_for = {};
  job.is_paused = job.is_suspended_for_owner = false;
}

void start_launched(JobStatus& job) {
  if (const std::optional<LaunchAhead> ahead = std::exchange(job.ahead, std::nullopt)) {
    start(job, ahead->allocation, ahead->sent);
  }
}

void apply_preemption(JobStatus& job, const PreemptionRequest& preemption, Time now) {
  end_suspension(job, now);
  job.preemption = preemption;
  const bool is_frozen = preemption.is_suspended || job.is_paused || job.is_suspended_for_owner;
  job.state = is_frozen ? State::suspended : State::running;
  job.suspended_since = is_frozen ? std::optional(now) : std::nullopt;
}

void pause(JobStatus& job, bool is_paused, Time now) {
  job.is_paused = is_paused;
  apply_preemption(job, job.preemption.value_or(PreemptionRequest{}), now);
}

bool vacate(JobStatus& job, size_t position, const AttemptResult& result, Time now) {
  const bool is_lost = result.outcome.reason == Reason::lost;
  const Outcome& reported =
      is_lost && outlives_node(job) ? typical_outcome(*job.settled) : result.outcome;
  Outcome& outcome = job.outcome;
  // A requeued attempt whose node is then lost may still be running. It counts as lost, so that it
  // runs again only if its job is rerunnable.
  const bool is_unseen = outcome.reason == Reason::requeued && reported.reason == Reason::lost;
  if (job.state != State::exiting || is_unseen || explains(reported.reason, outcome)) {
    outcome.reason = reported.reason;
    outcome.detail = reported.detail;
  }
  if (position == 0) {
    outcome.exit_code = reported.exit_code;
    outcome.signal = reported.signal;
    outcome.undelivered = reported.undelivered;
    outcome.written = reported.written;
    adopt_times(job, result, now);
    if (result.keeps_files) {
      // Some lines of a settled attempt may be in the job's file already.
      job.kept.push_back({job.attempts, job.allocation.value().shares.front().node,
                          is_lost && job.settled.has_value()});
    }
  }
  if (const auto& used = reported.usage) {
    outcome.usage = outcome.usage.value_or(Usage{}) += *used;
  }
  end_suspension(job, now);
  job.state = State::exiting;
  std::vector<NodeShare>& shares = job.allocation.value().shares;
  shares.at(position).is_vacated = true;
  return std::ranges::all_of(shares, &NodeShare::is_vacated);
}

std::optional<JobStatus> finish(JobStatus& job, const JobSpec& spec, Time now,
                                std::optional<Bytes> more_memory) {
  const Reason reason = job.outcome.reason;
  if (reason == Reason::cancelled || reason == Reason::dependency) {
    job.state = State::cancelled;
  } else if (const ExitRule* rule = exit_rule_for(job.outcome, spec)) {
    job.state = follow(*rule, job, now);
  } else if (job.outcome.is_success()) {
    job.state = State::succeeded;
  } else {
    const bool may_run = runs_again(job, spec, more_memory.has_value(), now) &&
                         (!job.settled || job.checkpoints > 0);
    job.state = may_run ? State::queued : State::failed;
  }
  job.ended = job.ended.value_or(now);
  if (has_ended(job.state)) {
    // Nobody will ever know whether a lost attempt ran, so it gets the benefit of the doubt.
    job.is_start_unconfirmed = job.is_start_unconfirmed && reason != Reason::lost;
    job.awaits_delivery = job.state == State::succeeded && job.outcome.undelivered;
    job.retry_at.reset();
    mention_kept_files(job);
    return std::nullopt;
  }
  JobStatus attempt = job;
  if (reason == Reason::memory_limit && more_memory) {
    job.request.set({std::string(kMemory), more_memory->count});
  }
  job.saved_run_time += reason == Reason::checkpointed ? job.run_time(now).value() : Duration(0);
  job.earlier_run_time += job.run_time(now).value();
  job.started = job.ended = std::nullopt;
  return attempt;
}

void revive(JobStatus& job) {
  job.earlier_run_time += job.run_time(job.ended.value_or(Time{})).value_or(Duration(0));
  // This keeps the next attempt from counting as the first, which would empty the output file.
  job.interruptions += job.started || !job.is_first_run() ? 1 : 0;
  job.failures = job.losses = 0;
  job.outcome = job.attempts > 0 ? job.outcome : Outcome{};
  job.outcome.skip.reset();
  job.started = job.ended = job.retry_at = std::nullopt;
  job.is_held_by_user = job.has_impossible_dependency = false;
  job.state = State::queued;
}

bool settle(JobStatus& job, const JobSpec& spec, AttemptEnd end, std::optional<Bytes> more_memory) {
  JobStatus trial = job;
  const Time now = job.started.value();  // The answer does not depend on the time.
  vacate(trial, 0, {.outcome = typical_outcome(end)}, now);
  if (const auto& rules = spec.retry_rules; end == AttemptEnd::failed && rules) {
    // The node says this only of a failure that the rules cover.
    trial.outcome.reason = rules->reasons.empty() ? Reason::exited : rules->reasons.front();
    trial.outcome.exit_code = rules->exit_codes.empty() ? 1 : rules->exit_codes.front();
  }
  if (finish(trial, spec, now, more_memory).has_value() && trial.checkpoints == 0) {
    return false;
  }
  job.settled = end;
  return true;
}

void keep_late_files(JobStatus& job, uint32_t attempt, const std::string& node) {
  if (std::ranges::count(job.kept, attempt, &KeptFiles::attempt) == 0) {
    job.kept.push_back({attempt, node, true});
  }
  if (has_ended(job.state)) {
    mention_kept_files(job);
  }
}

void add_system_hold(JobStatus& job, SystemHold cause) {
  const SystemHold old = job.system_hold.value_or(cause);
  job.system_hold = std::max(old, cause);
  if (old != cause) {
    (std::min(old, cause) == SystemHold::command ? job.is_held_by_operator : job.is_held_by_user) =
        true;
  }
}

void cancel(JobStatus& job, const Outcome& why, std::optional<Duration> grace, Time now) {
  if (is_on_node(job.state)) {
    job.outcome.reason = why.reason;
    job.outcome.detail = why.detail;
    job.state = State::exiting;
    job.stop_grace = grace;
  } else {
    job.outcome = why;
    job.state = State::cancelled;
    job.ended = now;
  }
}

}  // namespace drover::lifecycle
