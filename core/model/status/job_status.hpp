#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/common/interruption.hpp"
#include "core/model/job/job_spec.hpp"
#include "core/model/job/output.hpp"
#include "core/model/status/holds.hpp"

namespace drover {

enum class State : uint8_t {
  queued,
  held,
  waiting,  ///< It waits for a dependency or a start time.
  running,
  suspended,
  exiting,  ///< It was told to stop, or has ended on one node, but some of its processes remain.
  succeeded,
  failed,
  cancelled,
  kCount
};

inline constexpr std::array kStates = {State::queued,    State::held,      State::waiting,
                                       State::running,   State::suspended, State::exiting,
                                       State::succeeded, State::failed,    State::cancelled};

constexpr bool has_ended(State state) { return state >= State::succeeded; }
constexpr bool is_on_node(State state) { return state >= State::running && !has_ended(state); }

std::string_view to_string(State state);
Result<State> parse_state(std::string_view text);

/// Why a job, or its latest attempt, ended.
enum class Reason : uint8_t {
  none,
  exited,
  signalled,
  time_limit,
  memory_limit,
  cpu_limit,
  cancelled,
  dependency,
  bad_directory,
  bad_output,
  bad_command,
  node_fault,  ///< The node could not start it, so nothing ran.
  lost,        ///< The node rebooted or fell silent, or the job's supervisor died.
  members,     ///< It is an array, and some of its members did not succeed.
  prologue,    ///< The site's prologue refused it.
  no_account,  ///< Its owner has no usable account on the node, so nothing ran.
  stage_in,
  stage_out,
  preempted,
  checkpointed,  ///< It saved its state, and goes on from there in its next attempt.
  requeued,      ///< A command requeued it.
  kCount
};

std::string_view to_string(Reason reason);

/// How many jobs are in each state, or a change in those numbers.
struct StateCounts {
  std::array<int64_t, kStates.size()> counts{};
  DROVER_FIELDS(counts)
  bool operator==(const StateCounts&) const = default;

  int64_t& operator[](State state) { return counts.at(value_of(state)); }
  int64_t operator[](State state) const { return counts.at(value_of(state)); }
  StateCounts& operator+=(const StateCounts& other);
  StateCounts& operator-=(const StateCounts& other);
  [[nodiscard]] int64_t on_nodes() const;
  [[nodiscard]] int64_t ended() const;
  [[nodiscard]] int64_t total() const;
  [[nodiscard]] int64_t live() const { return total() - ended(); }
};

struct Usage {
  Duration cpu{};
  Bytes peak_memory;
  DROVER_FIELDS(cpu, peak_memory)
};

/// Why a job was skipped, which means that it was cancelled because its dependencies could not be
/// met. If there are several causes, the one that comes last in this list counts.
enum class SkipCause : uint8_t {
  /// It was to run only after a failure, and nothing failed. This does not count as a failure
  /// itself.
  unneeded,
  failure,
  halt,  ///< A parent exited with kHaltExitCode, or was itself skipped for that.
  kCount
};

/// How an attempt ended, or how a job ended that never had an attempt.
struct Outcome {
  Reason reason = Reason::none;
  /// If a signal ended the first process, this is 128 plus the signal's number.
  std::optional<int32_t> exit_code;
  std::optional<int32_t> signal;
  std::string detail;
  std::optional<Usage> usage;
  std::optional<std::string> undelivered;  ///< Why some of its output or files have not arrived.
  WrittenOutput written;
  std::optional<SkipCause> skip;
  DROVER_FIELDS(reason, exit_code, signal, detail, usage, undelivered, written, skip)

  [[nodiscard]] bool is_success() const { return reason == Reason::exited && exit_code == 0; }
};

/// A node's report that an attempt has ended.
struct AttemptResult {
  AttemptId attempt;
  Outcome outcome;
  std::optional<Time> started;
  std::optional<Time> ended;
  /// A problem with the node that was found after the job, such as a failed epilogue.
  std::optional<std::string> node_problem;
  bool keeps_files = false;
  /// With Reason::no_account, this says that the lookup itself failed, so the account may exist.
  bool has_lookup_failed = false;
  DROVER_FIELDS(attempt, outcome, started, ended, node_problem, keeps_files, has_lookup_failed)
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
  DROVER_FIELDS(touched, untouched, untouched_state, frontier, started, never_started, unneeded,
                halting, awaiting_delivery, keeping_files)
};

/// Says that an attempt's files could not be delivered, and are waiting on a node for their owner.
struct KeptFiles {
  uint32_t attempt = 0;
  std::string node;
  DROVER_FIELDS(attempt, node)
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
  DROVER_FIELDS(state, is_held_by_user, awaits_dependencies, awaits_time, attempts, failures,
                losses, allocation, started, ended, outcome, array, stop_grace, is_held_by_operator,
                kept, queued_since, boost, raised_limit, interruptions, checkpoints, saved_run_time,
                preemption, suspended_since, suspended_for, is_paused, earlier_run_time,
                is_suspended_for_owner, system_hold, awaits_delivery, revision,
                is_start_unconfirmed)

  /// Whether an attempt of this job or member is known to have begun to run.
  [[nodiscard]] bool has_started() const { return attempts > 0 && !is_start_unconfirmed; }

  [[nodiscard]] HoldKinds holds() const {
    return {is_held_by_user, is_held_by_operator, system_hold.has_value()};
  }
  [[nodiscard]] bool is_held() const { return holds().any(); }
  /// Whether files of this job, or of an ended member of this array, wait on a node.
  [[nodiscard]] bool keeps_files() const {
    return array ? array->keeping_files > 0 : !kept.empty();
  }

  /// Removes everything that other users may not see. That includes messages that can quote paths.
  void redact();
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
  /// Counts an array's members by state. A plain job counts as one.
  [[nodiscard]] StateCounts state_counts() const;
};

JobStatus initial_status(const JobDefinition& definition);

/// Returns the status that every untouched member of this array has.
JobStatus untouched_status(const JobSpec& spec, const JobStatus& array);

/// Returns the state of a live job that is not on a node. `array` is the status of its array, or of
/// the job itself if it is not a member.
State pending_state(const JobStatus& job, const JobStatus& array);

enum class DependencyVerdict : uint8_t { open, met, impossible, kCount };

/// What a job's status means to the jobs that depend on it. Once a verdict is no longer open, it
/// never changes.
struct DependencyStatus {
  DependencyVerdict started = DependencyVerdict::open;
  DependencyVerdict succeeded = DependencyVerdict::open;
  bool ended = false;
  bool has_left_queue = false;  ///< The job, or each of its members, has started or ended.
  bool awaits_delivery = false;
  /// The cause that is passed on to a dependent job that has to be skipped, as far as it is known
  /// yet.
  SkipCause passes_on = SkipCause::unneeded;
  DROVER_FIELDS(started, succeeded, ended, has_left_queue, awaits_delivery, passes_on)
  bool operator==(const DependencyStatus&) const = default;

  /// A dependency counts as impossible only once the parent has ended. That way, a job is never
  /// skipped while something that it waited for is still running.
  [[nodiscard]] DependencyVerdict verdict(const Dependency& dependency) const;
};

DependencyStatus dependency_status_of(const JobStatus& status);

/// A change in a job's state or in its DependencyStatus. The journal numbers events in the order of
/// their commits.
struct Event {
  JobId job;
  Time time;
  State state = State::queued;
  Reason reason = Reason::none;
  uint32_t attempts = 0;
  DependencyStatus dependency_status;
  std::string note;  ///< Describes a change to the job's definition or to its place in the queue.
  DROVER_FIELDS(job, time, state, reason, attempts, dependency_status, note)
};

Event event_of(const JobId& id, const JobStatus& status, Time now);

}  // namespace drover
