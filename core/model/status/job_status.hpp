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
  waiting,  ///< For a dependency or a start time.
  running,
  suspended,
  exiting,  ///< Told to stop, or over on one node; its processes are not all gone.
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
  node_fault,  ///< The node could not start it. Nothing ran.
  lost,        ///< The node rebooted or fell silent, or the job's supervisor died.
  members,     ///< An array, some of whose members did not succeed.
  prologue,    ///< The site's prologue refused it.
  no_account,  ///< Its owner has no usable account on the node. Nothing ran.
  stage_in,
  stage_out,
  preempted,
  checkpointed,  ///< It saved its state, and goes on from there in its next attempt.
  requeued,      ///< By a command.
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

/// Why a job was skipped, that is, cancelled because its dependencies could not be met. Of several
/// causes, the latest in this list counts.
enum class SkipCause : uint8_t {
  unneeded,  ///< It was to run after a failure, and nothing failed. This is no failure either.
  failure,
  halt,  ///< A parent exited with kHaltExitCode, or was itself skipped for that.
  kCount
};

/// How an attempt ended, or a job that never had one.
struct Outcome {
  Reason reason = Reason::none;
  std::optional<int32_t> exit_code;  ///< 128 + the signal, if one ended the first process.
  std::optional<int32_t> signal;
  std::string detail;
  std::optional<Usage> usage;
  std::optional<std::string> undelivered;  ///< Why not all its output and files have arrived.
  WrittenOutput written;
  std::optional<SkipCause> skip;
  DROVER_FIELDS(reason, exit_code, signal, detail, usage, undelivered, written, skip)

  [[nodiscard]] bool is_success() const { return reason == Reason::exited && exit_code == 0; }
};

/// A node's report on an attempt.
struct AttemptResult {
  AttemptId attempt;
  Outcome outcome;
  std::optional<Time> started;
  std::optional<Time> ended;
  std::optional<std::string> node_problem;  ///< Found after the job, such as a failed epilogue.
  bool keeps_files = false;
  /// With Reason::no_account: the lookup itself failed, so the account may well exist.
  bool has_lookup_failed = false;
  DROVER_FIELDS(attempt, outcome, started, ended, node_problem, keeps_files, has_lookup_failed)
};

/// An array's members in sum. Those that have neither started nor been changed are "untouched":
/// they have no record of their own, and all share one state.
struct ArrayTally {
  StateCounts touched;
  uint32_t untouched = 0;
  State untouched_state = State::queued;
  MemberIndex frontier = 0;  ///< No member below this index is untouched.
  uint32_t started = 0;
  uint32_t never_started = 0;
  // These count touched members that have ended.
  uint32_t unneeded = 0;
  uint32_t halting = 0;
  uint32_t awaiting_delivery = 0;
  uint32_t keeping_files = 0;
  DROVER_FIELDS(touched, untouched, untouched_state, frontier, started, never_started, unneeded,
                halting, awaiting_delivery, keeping_files)
};

/// An attempt's files that could not be delivered, and wait on a node for their owner.
struct KeptFiles {
  uint32_t attempt = 0;
  std::string node;
  DROVER_FIELDS(attempt, node)
};

/// All that changes about a job, an array or a member.
struct JobStatus {
  State state = State::queued;
  bool is_held_by_user = false;
  bool awaits_dependencies = false;
  bool awaits_time = false;
  uint32_t attempts = 0;
  uint32_t failures = 0;  ///< Attempts that spent a retry.
  uint32_t losses = 0;
  std::optional<Allocation> allocation;  ///< Of the latest attempt.
  std::optional<Time> started;
  std::optional<Time> ended;
  Outcome outcome;
  std::optional<ArrayTally> array;
  std::optional<Duration> stop_grace;  ///< Replaces the job's own while it is exiting.
  bool is_held_by_operator = false;
  std::vector<KeptFiles> kept;
  std::optional<Time> queued_since;  ///< If it was held or waiting until then.
  int64_t boost = 0;
  std::optional<Duration> raised_limit;  ///< For the attempts to come, after an overrun.
  uint32_t interruptions = 0;            ///< Attempts that were preempted, checkpointed or overran.
  uint32_t checkpoints = 0;
  Duration saved_run_time{};                    ///< Of the attempts that ended in those.
  std::optional<PreemptionRequest> preemption;  ///< On the latest attempt.
  std::optional<Time> suspended_since;
  Duration suspended_for{};             ///< Before that.
  bool is_paused = false;               ///< Suspended by a command, so it keeps its cores.
  Duration earlier_run_time{};          ///< Of all attempts before the latest.
  bool is_suspended_for_owner = false;  ///< Suspended by its node, for a desktop's owner.
  std::optional<SystemHold> system_hold;
  bool awaits_delivery = false;  ///< It has succeeded, but its output is not yet where it belongs.
  uint32_t revision = 0;         ///< Of its definition, when it or its latest attempt ended.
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

  /// Leaves only what other users may see: messages can quote paths.
  void redact();
  /// Whether no earlier attempt got as far as writing output.
  [[nodiscard]] bool is_first_run() const { return failures + losses + interruptions == 0; }
  /// Whether the planner has given its cores to another job for a time.
  [[nodiscard]] bool has_lent_cores() const {
    return state == State::suspended && preemption && preemption->is_suspended;
  }
  [[nodiscard]] int64_t busy_cores() const;
  /// How long the latest attempt has run, or ran, apart from its suspensions.
  [[nodiscard]] std::optional<Duration> run_time(Time now) const;
  [[nodiscard]] std::optional<Duration> time_limit(const JobSpec& spec) const;
  /// Of an array's members, or of this one job.
  [[nodiscard]] StateCounts state_counts() const;
};

JobStatus initial_status(const JobDefinition& definition);

/// The status that every untouched member of this array has.
JobStatus untouched_status(const JobSpec& spec, const JobStatus& array);

/// The state of a job that is not on a node. `array` is its array, or the job itself.
State pending_state(const JobStatus& job, const JobStatus& array);

enum class DependencyVerdict : uint8_t { open, met, impossible, kCount };

/// What a job's status means to those that depend on it. A verdict, once given, never changes.
struct DependencyStatus {
  DependencyVerdict started = DependencyVerdict::open;
  DependencyVerdict succeeded = DependencyVerdict::open;
  bool ended = false;
  bool has_left_queue = false;  ///< It, or each of its members, has started or ended.
  bool awaits_delivery = false;
  /// Why a job that cannot do without this one is skipped, as far as is known.
  SkipCause passes_on = SkipCause::unneeded;
  DROVER_FIELDS(started, succeeded, ended, has_left_queue, awaits_delivery, passes_on)
  bool operator==(const DependencyStatus&) const = default;

  /// A dependency is impossible only once the parent has ended. So a job that is skipped never
  /// ends while something that it waited for still runs.
  [[nodiscard]] DependencyVerdict verdict(const Dependency& dependency) const;
};

DependencyStatus dependency_status_of(const JobStatus& status);

/// A change of state or standing. The journal numbers these in the order of their commits.
struct Event {
  JobId job;
  Time time;
  State state = State::queued;
  Reason reason = Reason::none;
  uint32_t attempts = 0;
  DependencyStatus dependency_status;
  std::string note;  ///< Of a change to its definition or its place in line.
  DROVER_FIELDS(job, time, state, reason, attempts, dependency_status, note)
};

Event event_of(const JobId& id, const JobStatus& status, Time now);

}  // namespace drover
