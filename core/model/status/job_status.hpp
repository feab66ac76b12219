#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/common/interruption.hpp"
#include "core/model/common/resources.hpp"
#include "core/model/job/own_request.hpp"
#include "core/model/job/staging.hpp"
#include "core/model/status/holds.hpp"
#include "core/model/status/outcome.hpp"
#include "core/model/status/state.hpp"

namespace drover {

struct JobDefinition;
struct JobSpec;

/// The planner knows one request for each job. So an array whose members differ in theirs asks for
/// one kind at a time.
struct NextMembers {
  OwnRequest request;
  uint32_t count = 0;  ///< How many members with that request could start.
  DROVER_FIELDS(request, count)
};

/// The totals over an array's members.
///
/// A member that has neither started nor been changed is called untouched. Untouched members have
/// no record of their own and all share one state, which is what makes a large array cheap.
struct ArrayTally {
  StateCounts touched;
  uint32_t untouched = 0;
  State untouched_state = State::queued;
  MemberIndex frontier = 0;  ///< No member below this index is untouched.
  uint32_t started = 0;
  uint32_t never_started = 0;
  // The remaining fields count touched members that have ended.
  uint32_t unneeded = 0;
  uint32_t halting = 0;
  uint32_t awaiting_delivery = 0;
  uint32_t keeping_files = 0;
  /// Why the untouched members were skipped, if a dependency by member has skipped them all.
  std::string skip_detail;
  uint32_t launched_ahead = 0;      ///< The number of queued members that have a LaunchAhead.
  std::optional<NextMembers> next;  ///< Absent if no member that could start has its own request.
  uint32_t excused_failures = 0;    ///< These no longer count towards ArraySpec::max_failures.
  bool is_held_for_failures = false;
  DROVER_FIELDS(touched, untouched, untouched_state, frontier, started, never_started, unneeded,
                halting, awaiting_delivery, keeping_files, skip_detail, launched_ahead, next,
                excused_failures, is_held_for_failures)
};

/// Says that an attempt's files could not be delivered, and are waiting on a node for their owner.
struct KeptFiles {
  uint32_t attempt = 0;
  std::string node;
  /// The attempt was lost, so its output goes into files of its own and never into the job's.
  bool is_given_up = false;
  DROVER_FIELDS(attempt, node, is_given_up)
};

/// A queued job's next attempt has been sent to a node, which has yet to start it or give it back.
struct LaunchAhead {
  Allocation allocation;
  Time sent;
  DROVER_FIELDS(allocation, sent)
};

/// Everything about a job, an array or a member that changes during its life.
struct JobStatus {
  State state = State::queued;
  bool is_held_by_user = false;
  bool awaits_dependencies = false;
  bool awaits_time = false;
  uint32_t attempts = 0;
  uint32_t failures = 0;  ///< The number of attempts that used up a retry.
  uint32_t losses = 0;
  std::optional<Allocation> allocation;  ///< That of the latest attempt.
  std::optional<Time> started;
  std::optional<Time> ended;
  Outcome outcome;
  std::optional<ArrayTally> array;
  /// While the job is exiting, this replaces its own grace period.
  std::optional<Duration> stop_grace;
  bool is_held_by_operator = false;
  std::vector<KeptFiles> kept;
  /// When it became queued, if it was held or waiting before that.
  std::optional<Time> queued_since;
  int64_t boost = 0;
  /// The time limit for later attempts, after one has overrun its limit.
  std::optional<Duration> raised_limit;
  /// The number of attempts that were preempted, were checkpointed or overran their limit.
  uint32_t interruptions = 0;
  uint32_t checkpoints = 0;
  Duration saved_run_time{};  ///< The run time of the attempts that ended in a checkpoint.
  /// What the planner has asked of the latest attempt.
  std::optional<PreemptionRequest> preemption;
  std::optional<Time> suspended_since;
  Duration suspended_for{};     ///< The time spent in suspensions that are over.
  bool is_paused = false;       ///< A command has suspended it, so it keeps its cores.
  Duration earlier_run_time{};  ///< The run time of all attempts before the latest.
  /// Its node is a desktop, and has suspended it because the desktop's owner is back.
  bool is_suspended_for_owner = false;
  std::optional<SystemHold> system_hold;
  bool awaits_delivery = false;  ///< It has succeeded, but its output has not been delivered yet.
  /// The revision that its definition had when the job or its latest attempt ended.
  uint32_t revision = 0;
  /// It has been sent to a node, but none of its attempts is known to have begun to run. The server
  /// learns that from an attempt's result, and asks sooner only if a job waits for the start.
  bool is_start_unconfirmed = false;
  /// How the latest attempt ended, if its lines have joined a file that other jobs share. They
  /// cannot be taken out again, so the job must not start afresh, whatever happens next.
  std::optional<AttemptEnd> settled;
  std::optional<Time> retry_at;  ///< Its rules for retries keep it waiting until then.
  /// Its dependencies cannot be met, and it has asked to go on waiting even so.
  bool has_impossible_dependency = false;
  std::optional<LaunchAhead> ahead;
  OwnRequest request;
  /// This member was on a node when its array was altered, and goes on as of its `revision`.
  bool keeps_revision = false;
  // The last two are never stored. The server adds them to its answers.
  std::vector<std::string> row;  ///< The values of a sweep's member.
  std::optional<PresentUse> present_use;
  DROVER_FIELDS(state, is_held_by_user, awaits_dependencies, awaits_time, attempts, failures,
                losses, allocation, started, ended, outcome, array, stop_grace, is_held_by_operator,
                kept, queued_since, boost, raised_limit, interruptions, checkpoints, saved_run_time,
                preemption, suspended_since, suspended_for, is_paused, earlier_run_time,
                is_suspended_for_owner, system_hold, awaits_delivery, revision,
                is_start_unconfirmed, settled, retry_at, has_impossible_dependency, ahead, request,
                keeps_revision, row, present_use)

  /// Whether an attempt of this job or member is known to have begun to run.
  [[nodiscard]] bool has_started() const { return attempts > 0 && !is_start_unconfirmed; }

  /// How many of the queued ones, among the job or its members, have been launched ahead.
  [[nodiscard]] uint32_t launched_ahead() const {
    return array ? array->launched_ahead : static_cast<uint32_t>(ahead.has_value());
  }

  /// Whether this member goes by the definition of its `revision`, and not by its array's latest.
  [[nodiscard]] bool has_own_revision() const { return keeps_revision || has_ended(state); }
  /// Whether it was cancelled because a job that it waited for did not succeed.
  [[nodiscard]] bool was_skipped_for_failure() const {
    return state == State::cancelled &&
           outcome.skip.value_or(SkipCause::unneeded) != SkipCause::unneeded;
  }
  /// What it asks of the planner next, in place of what its definition says.
  [[nodiscard]] const OwnRequest& next_request() const {
    return array && array->next ? array->next->request : request;
  }
  [[nodiscard]] HoldKinds holds() const {
    return {is_held_by_user, is_held_by_operator, system_hold.has_value()};
  }
  [[nodiscard]] bool is_held() const { return holds().any(); }
  /// Whether files of this job, or of an ended member of this array, wait on a node.
  [[nodiscard]] bool keeps_files() const {
    return array ? array->keeping_files > 0 : !kept.empty();
  }

  /// Removes everything that other users may not see. That includes messages that can quote paths.
  void redact(bool is_for_operator = false);
  /// Whether no earlier attempt got as far as writing output.
  [[nodiscard]] bool is_first_run() const { return failures + losses + interruptions == 0; }
  /// Whether the planner has suspended it and lent its cores to another job.
  [[nodiscard]] bool has_lent_cores() const {
    return state == State::suspended && preemption && preemption->is_suspended;
  }
  [[nodiscard]] int64_t busy_cores() const;
  /// How long the latest attempt has run, not counting the time that it was suspended.
  [[nodiscard]] std::optional<Duration> run_time(Time now) const;
  [[nodiscard]] std::optional<Duration> time_limit(const JobSpec& spec) const;
  [[nodiscard]] ResourceRequest resources(const JobSpec& spec) const;
  /// Counts an array's members by state. A plain job counts as one.
  [[nodiscard]] StateCounts state_counts() const;
  /// Its own state and, for an array, those of its members.
  [[nodiscard]] StateSet states() const { return state_counts().states() | StateSet{state}; }
};

JobStatus initial_status(const JobDefinition& definition);

/// Puts what a job or member has of its own into its copy of the specification: its request, and
/// its row in the paths. Those who show the job then need to know of neither.
void apply_own_values(const JobStatus& status, JobSpec& spec);

/// Returns the status that every untouched member of this array has.
JobStatus untouched_status(const JobSpec& spec, const JobStatus& array);

/// Returns the state of a live job that is not on a node. `array` is the status of its array, or of
/// the job itself if it is not a member.
State pending_state(const JobStatus& job, const JobStatus& array);

}  // namespace drover
