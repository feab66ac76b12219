// The requests that submit, change and show jobs, with their responses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/history/metrics.hpp"
#include "core/model/job/alteration.hpp"
#include "core/model/job/staging.hpp"
#include "core/model/policy/demand.hpp"
#include "core/model/policy/policy_views.hpp"
#include "core/model/policy/wait_reason.hpp"
#include "core/model/status/event.hpp"
#include "core/model/status/job_status.hpp"
#include "core/protocol/codec/wire.hpp"

namespace drover {

/// The identity that a job had under the scheduler from which it is imported.
struct ImportedIdentity {
  JobNumber number{};
  std::string owner;
  Time submitted;
  std::string submit_host;
  DROVER_FIELDS(number, owner, submitted, submit_host)
};

/// A job that is like one of Submit::jobs, except in the parts that mostly set jobs apart. None of
/// those has a bearing on whether a queue admits the job.
struct JobVariant {
  uint32_t model = 0;  ///< A position in Submit::jobs.
  std::string name;
  std::vector<std::string> arguments;
  std::optional<Digest> added_environment;
  DROVER_FIELDS(model, name, arguments, added_environment)
};

/// Submits jobs. The server accepts all of them or none.
struct Submit {
  std::vector<JobSpec> jobs;
  std::vector<Attachment> attachments;
  std::optional<ImportedIdentity> provenance;  ///< For an import, which has exactly one job.
  /// If there are any, these are the jobs that are submitted, and `jobs` holds only their models.
  /// See job_variants.hpp.
  std::vector<JobVariant> variants;
  DROVER_FIELDS(jobs, attachments, provenance, variants)
};

/// The jobs took consecutive numbers from `first`.
struct Submitted {
  JobNumber first{};
  std::vector<std::string> warnings;
  bool was_there = false;  ///< An earlier import had already brought this job.
  DROVER_FIELDS(first, warnings, was_there)
};

/// Puts a submission through all the checks that it would get, and stores nothing.
struct CheckSubmission {
  Submit submit;
  DROVER_FIELDS(submit)
};

struct SubmissionChecked {
  JobNumber next_number{};  ///< The number that the first job would have got.
  JobSpec first;            ///< The first job, with its queue's defaults filled in.
  std::vector<std::string> warnings;
  DROVER_FIELDS(next_number, first, warnings)
};

/// Asks when a job from SubmissionChecked would start if it were submitted now. Its hold and its
/// dependencies are left out of account.
struct ForecastJob {
  JobSpec spec;
  DROVER_FIELDS(spec)
};

struct ExpectedStart {
  std::optional<Time> start;
  std::string why_unknown;  ///< Why there is no start, if there is none.
  std::string queue;
  std::vector<NodeShare> shares;
  DROVER_FIELDS(start, why_unknown, queue, shares)
};

enum class Action : uint8_t {
  cancel,
  hold,
  release,
  boost,
  signal,
  requeue,
  suspend,
  resume,
  start,  ///< Starts the job at once, whatever its priority and the limits.
  /// Reports that files which a node kept have been fetched or delivered, possibly after the job's
  /// end.
  collect,
  kCount
};

/// Applies an action to a job, an array, or some of an array's members.
struct Control {
  Action action = Action::cancel;
  JobId job;
  std::optional<IndexSet> members;  ///< Only these members of the array `job`.
  /// For a cancellation, this replaces the job's own grace period.
  std::optional<Duration> grace;
  int64_t boost = 0;
  Signal signal = Signal::term;
  /// Makes a hold the operator's, or lets a job that is not rerunnable be requeued.
  bool is_forced = false;
  std::string text;  ///< A cancellation's reason, or the node for a start.
  /// The holds to set or release. If this is absent, the job's owner acts on the user's hold, and
  /// anyone else on the operator's. An empty set keeps an owner to the user's hold, even one who is
  /// an operator.
  std::optional<HoldKinds> holds;
  SignalTarget recipients = SignalTarget::handlers;
  /// For `collect`, the attempt whose kept files have left their node.
  std::optional<uint32_t> attempt;
  bool is_delivered = false;     ///< The job's output is now at its proper paths.
  std::optional<uint32_t> step;  ///< For `signal`, the only step that is to get it.
  StateSet states = kAllStates;  ///< For `cancel`, only a job or members in one of these.
  DROVER_FIELDS(action, job, members, grace, boost, signal, is_forced, text, holds, recipients,
                attempt, is_delivered, step, states)
};

/// Cancels or holds many jobs, with one receipt for them all. If the server crashes before it has
/// written that, a repeat acts on each job again, which does no harm for those two actions.
struct ControlJobs {
  Control control;  ///< Its `job` is ignored.
  std::vector<JobId> jobs;
  DROVER_FIELDS(control, jobs)

  static constexpr bool takes(Action action) {
    return action == Action::cancel || action == Action::hold;
  }
};

struct Refusal {
  uint32_t position = 0;
  Error error;
  DROVER_FIELDS(position, error)
};

/// The jobs of a ControlJobs that were not changed, in any order.
struct Refusals {
  std::vector<Refusal> refusals;
  DROVER_FIELDS(refusals)
};

/// What the file helper on a job's submit host says about the output of an attempt. Unlike Control,
/// it may come from a compute node on which the user no longer has a job.
struct ReportDelivery {
  AttemptId attempt;
  /// If this is set, the helper is about to add the attempt's lines to a shared file. The answer is
  /// Fault::wrong_state if they must stay out. Otherwise the request is that of Action::collect.
  std::optional<AttemptEnd> end;
  bool is_delivered = false;
  DROVER_FIELDS(attempt, end, is_delivered)
};

/// Has two queued jobs change places in the order of waiting.
struct Swap {
  JobNumber one{};
  JobNumber other{};
  DROVER_FIELDS(one, other)
};

/// Waits until all of these jobs have ended.
struct Await {
  std::vector<JobId> jobs;
  /// Cancels the job if the client goes away first, as an interactive job needs.
  bool cancels_if_abandoned = false;
  bool is_for_any = false;  ///< The end of any one of them is enough.
  DROVER_FIELDS(jobs, cancels_if_abandoned, is_for_any)
};

/// Selects jobs, and lists one page of them: in the order of `ids` if there are any, and otherwise
/// by number. A job must meet every condition. Most are judged from indexes.
struct ListJobs {
  std::vector<JobId> ids;
  std::optional<std::string> user;
  std::optional<std::string> queue;
  std::optional<State> state;       ///< For an array, this is the state of the whole.
  std::optional<Time> ended_since;  ///< Adds jobs that ended then or later to the live ones.
  JobNumber from{};
  /// Adds the jobs that ended recently, by each queue's own period for listing them.
  bool adds_recent = false;
  std::string name_part;  ///< Part of the job's name, in any letter case.
  /// With this, `from` is the highest number to list, and zero means the newest job.
  bool is_newest_first = false;
  std::optional<uint32_t> most;    ///< The most rows that the page may have.
  StateSet states = kAllStates;    ///< The job, or any of its members, is in one of these.
  std::vector<std::string> names;  ///< The job has one of these names, if there are any.
  std::string name_start;
  std::string name_pattern;  ///< With * and ?. Give its plain start as `name_start` too.
  std::optional<std::string> campaign;
  /// The job has ended for one of these, if there are any. An array only needs a member that has
  /// ended.
  std::vector<Reason> reasons;
  std::optional<Time> submitted_since;
  DROVER_FIELDS(ids, user, queue, state, ended_since, from, adds_recent, name_part, is_newest_first,
                most, states, names, name_start, name_pattern, campaign, reasons, submitted_since)
};

struct JobView {
  JobId id;
  JobDefinition definition;  ///< For a member, this is its array's definition.
  JobStatus status;
  DROVER_FIELDS(id, definition, status)
};

/// A JobView whose parts are as the store has them, so that listing a job need not decode it.
struct JobRow {
  JobId id;
  Packed<JobDefinition> definition;
  Packed<JobStatus> status;
  DROVER_FIELDS(id, definition, status)

  [[nodiscard]] Result<JobView> unpack() const;
};

struct JobPage {
  std::vector<JobRow> jobs;
  std::vector<JobId> unknown;
  uint32_t ids_answered = 0;      ///< A full page may stop short of the ids asked for.
  std::optional<JobNumber> next;  ///< Where the following page starts.
  DROVER_FIELDS(jobs, unknown, ids_answered, next)
};

/// Lists one page of an array's members.
struct ListMembers {
  JobNumber array{};
  MemberIndex from = 0;
  StateSet states = kAllStates;
  std::vector<Reason> reasons;  ///< If there are any, only members that have ended for one of them.
  MemberIndex last = UINT32_MAX;
  DROVER_FIELDS(array, from, states, reasons, last)
};

struct Member {
  MemberIndex index = 0;
  JobStatus status;
  DROVER_FIELDS(index, status)
};

struct MemberPage {
  std::vector<Member> members;
  std::optional<MemberIndex> next;
  /// The definitions that the array had when some of these members ended, in order of revision. A
  /// member's definition is the first here whose revision is not below the member's own.
  std::vector<JobDefinition> earlier;
  DROVER_FIELDS(members, next, earlier)
};

/// Asks why a job is in its state, and when it should start.
struct Explain {
  JobId job;
  DROVER_FIELDS(job)
};

struct Explanation {
  JobView job;
  std::string cause;     ///< Why the job is in its state, in plain words.
  std::string forecast;  ///< Why there is no expected start, if a waiting job has none.
  std::optional<Time> expected_start;
  std::optional<uint64_t> jobs_ahead;
  std::vector<PriorityPart> priority;
  /// Changes to the request, such as "at most 2 cores", any one of which would start the job now.
  std::vector<std::string> remedies;
  std::vector<JobStatus> earlier_attempts;  ///< The latest few attempts, as they ended.
  /// So many jobs are queued that `expected_start` and `jobs_ahead` come from a part of them.
  bool is_estimate = false;
  DROVER_FIELDS(job, cause, forecast, expected_start, jobs_ahead, priority, remedies,
                earlier_attempts, is_estimate)
};

/// Asks the planner what keeps each of these queued jobs or arrays from starting. Unlike Explain,
/// it makes no forecast, so it is cheap enough for a listing.
struct ListWaitReasons {
  std::vector<JobNumber> jobs;
  DROVER_FIELDS(jobs)
};

struct WaitReasons {
  std::vector<WaitReason> reasons;  ///< One for each job, in the same order.
  DROVER_FIELDS(reasons)
};

/// Asks what a running job or member has used over time.
struct ReadUse {
  JobId job;
  DROVER_FIELDS(job)
};

struct UseHistory {
  /// The mean of the cores and the peak of the memory, in the interval that ends at `time`.
  struct Sample {
    Time time;
    PresentUse use;
    DROVER_FIELDS(time, use)
  };
  std::vector<Sample> samples;
  DROVER_FIELDS(samples)
};

/// Lists the history of one job.
struct ListEvents {
  JobId job;
  DROVER_FIELDS(job)
};

struct Events {
  std::vector<Event> events;
  DROVER_FIELDS(events)
};

/// Reads the script or the environment of one of the caller's jobs.
struct ReadAttachment {
  Digest digest;
  DROVER_FIELDS(digest)
};

}  // namespace drover
