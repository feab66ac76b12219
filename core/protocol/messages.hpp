#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/model/policy/demand.hpp"
#include "core/model/status/job_references.hpp"
#include "core/protocol/agent_protocol.hpp"
#include "core/protocol/requests/request_table.hpp"

// The messages inside the server. Each variant lists all that one kind of actor accepts.
namespace drover {

/// A timer that an actor set for itself. Timers cannot be cancelled, so the actor uses `due` to
/// tell the latest from those that it replaced.
struct Tick {
  Time due;
  DROVER_FIELDS(due)
};

/// A response that the gateway is to send to a client.
struct Answer {
  RequestId request{};
  Packed<Response> response;
  DROVER_FIELDS(request, response)
};

// To a request lane, which answers a client's request or passes it on.

struct ClientRequest {
  Caller caller;
  Packed<Request> request;
  std::optional<QueueSample> sample;  ///< The planner adds this in answer to a SampleWanted.
  DROVER_FIELDS(caller, request, sample)
};

using RequestMessage = std::variant<ClientRequest>;

// To a queue.

/// New jobs. The message visits each queue in `route` in turn, and then the journal.
struct Submission {
  Caller caller;
  Submit submit;
  std::vector<std::string> route;
  uint32_t queues_passed = 0;
  bool is_trial = false;  ///< It comes from a CheckSubmission, so nothing is counted or stored.
  DROVER_FIELDS(caller, submit, route, queues_passed, is_trial)
};

/// This many of a user's jobs have left the queue: they ended, were moved, or were refused after
/// the queue had counted them. A negative number counts jobs that were moved in.
struct JobsLeft {
  std::string user;
  int64_t jobs = 0;
  DROVER_FIELDS(user, jobs)
};

/// An alteration, with the job as it would be afterwards. The message visits the job's queue if
/// that must check the change, and then the job.
struct JobAlteration {
  Caller caller;
  Alteration change;
  JobDefinition job;  ///< Its `revision` is the one that the change was applied to.
  int64_t live_jobs = 0;
  DROVER_FIELDS(caller, change, job, live_jobs)
};

/// A job or member that is to run again, with the request that it then has.
struct Revival {
  std::optional<MemberIndex> index;
  OwnRequest request;
  DROVER_FIELDS(index, request)
};

/// What a retry does to one job or array.
struct JobRetry {
  JobNumber job{};
  std::vector<Revival> revivals;
  bool takes_untouched = false;  ///< The members that were cancelled untouched come back too.
  bool holds = false;
  std::string user;  ///< Who asked for it.
  DROVER_FIELDS(job, revivals, takes_untouched, holds, user)
};

/// A whole retry. The message visits each queue in `route`, which checks that it has room, and then
/// the journal. That sends each job its part, and keeps its batch open until all have answered.
struct RetryOrder {
  struct Part {
    JobRetry retry;
    Credentials who;
    int64_t jobs = 0;
    std::vector<Digest> attachments;
    DROVER_FIELDS(retry, who, jobs, attachments)
  };

  Caller caller;
  std::vector<Part> parts;
  std::vector<std::string> route;
  DROVER_FIELDS(caller, parts, route)
};

using QueueMessage =
    std::variant<Submission, JobAlteration, JobsLeft, NodeRecord, Policy, RetryOrder>;

// To a job.

struct JobCommand {
  Caller caller;
  Control control;
  DROVER_FIELDS(caller, control)
};

/// The planner has set resources aside for one attempt. A job that cannot start gives them back.
struct Offer {
  Allocation allocation;
  /// The operator's command, if this is a forced start.
  std::optional<JobCommand> forced_by;
  std::string other_queue;  ///< If this is set, the job must first move to that queue.
  Duration patience{};      ///< How long a launch in a chain may wait on its node.
  DROVER_FIELDS(allocation, forced_by, other_queue, patience)
};

/// Swaps two jobs' places in the queue. The receiver counts as queued from `since`, and then sends
/// the job `next` a Reorder with `next_since`.
struct Reorder {
  Caller caller;
  Time since;
  std::optional<JobNumber> next;
  Time next_since;
  DROVER_FIELDS(caller, since, next, next_since)
};

/// A job's new definition is durable, or the job has come to ask for something else. The message
/// reaches the job by way of the planner, so no offer for the old request can arrive after it.
struct AlterationCommitted {
  JobNumber job{};
  DROVER_FIELDS(job)
};

struct StartTimeReached {
  Time due;
  DROVER_FIELDS(due)
};

/// The wait is over for these members or, if there are none, for the job as a whole.
struct DependenciesMet {
  std::vector<MemberIndex> members;
  uint32_t revision = 0;  ///< The JobDefinition::dependencies_revision that this is about.
  DROVER_FIELDS(members, revision)
};

/// These members, or the job as a whole if there are none, are to be skipped.
struct DependencyImpossible {
  std::vector<MemberIndex> members;
  std::string detail;
  SkipCause cause = SkipCause::failure;
  uint32_t revision = 0;
  DROVER_FIELDS(members, detail, cause, revision)
};

struct NodeReport {
  std::string node;
  AttemptResult result;
  bool had_begun = false;  ///< The node had seen the attempt's script run.
  DROVER_FIELDS(node, result, had_begun)
};

/// A node is back with the files of an attempt that was given up while it was away.
struct LateFiles {
  std::string node;
  AttemptId attempt;
  DROVER_FIELDS(node, attempt)
};

/// Asks whether an attempt's lines may join a shared file. See lifecycle::settle().
struct Settlement {
  Caller caller;
  AttemptId attempt;
  AttemptEnd end = AttemptEnd::succeeded;
  DROVER_FIELDS(caller, attempt, end)
};

/// Another job waits for this job to start, so its nodes are to say when it really runs.
struct StartQuery {
  std::optional<MemberIndex> member;  ///< Absent: the job itself, or each member that is on a node.
  DROVER_FIELDS(member)
};

/// The answer to a StartWatch: the attempt's script is running.
struct AttemptBegan {
  AttemptId attempt;
  DROVER_FIELDS(attempt)
};

/// A node of a parallel attempt, other than the first, is ready for its tasks.
struct NodeReady {
  std::string node;
  AttemptId attempt;
  DROVER_FIELDS(node, attempt)
};

/// The planner wants an attempt suspended, resumed or evicted.
struct Preempt {
  AllocationId allocation{};
  PreemptionRequest preemption;
  DROVER_FIELDS(allocation, preemption)
};

/// The job has an attempt on that node, although the restored store does not know of it.
struct UnknownAttemptSeen {
  JobId job;
  std::string node;
  DROVER_FIELDS(job, node)
};

/// The node has suspended the attempt for a desktop's owner, or has let it go on.
struct DesktopSuspension {
  AttemptId attempt;
  bool is_suspended_for_owner = false;
  DROVER_FIELDS(attempt, is_suspended_for_owner)
};

/// The user name of the job's owner seems to belong to another person now (`suspected`), or a
/// manager has ruled that it does not (`dismissed`) or does (`retired`).
struct OwnerChange {
  enum class Kind : uint8_t { suspected, dismissed, retired, kCount };
  Kind kind = Kind::suspected;
  std::string manager;
  DROVER_FIELDS(kind, manager)
};

/// A job sends this to itself. One commit then serves all the reports that arrive before it.
struct ReportsDue {};

/// The rules under which the job was launched ahead have changed.
struct RecallLaunches {};

using JobMessage =
    std::variant<Offer, Preempt, NodeReport, NodeReady, JobCommand, StartTimeReached,
                 DependenciesMet, DependencyImpossible, JobAlteration, AlterationCommitted, Reorder,
                 UnknownAttemptSeen, DesktopSuspension, OwnerChange, StartQuery, AttemptBegan,
                 LateFiles, Settlement, ReportsDue, LaunchOutcome, RecallLaunches, JobRetry>;

// To the planner.

struct Demands {
  std::vector<Demand> demands;
  DROVER_FIELDS(demands)
};

/// Gives resources back to the planner.
struct Release {
  AllocationId allocation{};
  std::optional<std::string> node;  ///< If present, only the share on this node is released.
  /// How long the attempt ran, if it ended by itself or at its time limit.
  std::optional<Duration> ran;
  std::optional<Time> ended;  ///< This may be long ago, if the server was down.
  DROVER_FIELDS(allocation, node, ran, ended)
};

/// The attempt's nodes have been sent the order to suspend it. That order reaches them before any
/// launch that takes over its cores.
struct Suspended {
  AllocationId allocation{};
  DROVER_FIELDS(allocation)
};

struct ReservationCommand {
  Caller caller;
  Reserve request;
  ReservationView view;  ///< The answer to give if the command succeeds.
  DROVER_FIELDS(caller, request, view)
};

/// A running attempt's limit has changed, or a command has stopped or restarted its clock.
struct TimeLimitChange {
  AllocationId allocation{};
  Duration time_limit{};
  Duration time_left{};
  DROVER_FIELDS(allocation, time_limit, time_left)
};

/// An operator wants one start of this job now.
struct ForcedStart {
  JobCommand command;
  Demand demand;
  DROVER_FIELDS(command, demand)
};

/// Another scheduler's past jobs, which are to count for fairshare and in reports.
struct UsageImport {
  Caller caller;
  ImportPastJobs request;
  DROVER_FIELDS(caller, request)
};

/// A node's present state. Only a node that is up gets new work.
struct NodeAvailability {
  NodeRecord node;
  Incarnation incarnation{};
  DROVER_FIELDS(node, incarnation)
};

struct WaitReasonsQuery {
  RequestId request{};
  ListWaitReasons query;
  DROVER_FIELDS(request, query)
};

/// A forecast needs a sample of a long queue. The planner adds one to the request, and sends that
/// to the gateway to be served again.
struct SampleWanted {
  ClientRequest request;
  DROVER_FIELDS(request)
};

/// The planner sends this to itself. One pass then serves all the events that arrive before it.
struct PassDue {};

/// The budgets that have changed since the journal last sent any.
struct Funds {
  std::vector<Budget> budgets;
  bool is_answer = false;  ///< It answers a FundsWanted.
  DROVER_FIELDS(budgets, is_answer)
};

using PlannerMessage =
    std::variant<Demands, Release, Suspended, NodeAvailability, ReservationCommand, Policy, Tick,
                 PassDue, AlterationCommitted, TimeLimitChange, ForcedStart, UsageImport,
                 WaitReasonsQuery, SampleWanted, Funds>;

// To a node.

struct AgentJoined {
  SessionId session{};
  AgentHello hello;
  /// Whether the node runs each job under its owner's own account, which must then be verified.
  bool verifies_owners = false;
  DROVER_FIELDS(session, hello, verifies_owners)
};

struct AgentLeft {
  SessionId session{};
  DROVER_FIELDS(session)
};

/// What a node needs to know of a launch in a chain.
struct ChainLink {
  AllocationId chain{};
  AllocationId allocation{};
  Duration patience{};
  DROVER_FIELDS(chain, allocation, patience)
};

/// The agent has taken too long to answer this order.
struct RecallOverdue {
  RecallOrder recall;
  DROVER_FIELDS(recall)
};

/// Puts an attempt on a node. The first node of a parallel attempt waits for OtherNodesReady before
/// it tells its agent.
struct Launch {
  AttemptId attempt;
  std::string owner;
  NodeRole node_role;
  std::optional<ChainLink> link;
  uint32_t revision = 0;  ///< Of the job's definition, when the attempt began.
  OwnRequest request;
  DROVER_FIELDS(attempt, owner, node_role, link, revision, request)
};

/// All the other nodes of a parallel attempt are ready, so the first may start the script.
struct OtherNodesReady {
  AttemptId attempt;
  DROVER_FIELDS(attempt)
};

struct NodeCommand {
  Caller caller;
  ManageNode request;
  Time time;
  DROVER_FIELDS(caller, request, time)
};

/// The pause after a node fault is over.
struct FaultPauseOver {};

/// It is time to try this user's jobs on the node again.
struct AccountRetry {
  std::string user;
  std::string submit_host;  ///< This is empty once that host has been asked about the user.
  DROVER_FIELDS(user, submit_host)
};

/// Asks an attempt's first node to send the job an AttemptBegan as soon as the script runs.
struct StartWatch {
  AttemptId attempt;
  DROVER_FIELDS(attempt)
};

/// The gateway's answer to an AccountCheck that names this node.
struct AccountVerdict {
  std::string user;
  std::string submit_host;
  std::optional<UserId> uid;  ///< The user's id on the node, if the node's door could tell.
  bool has_changed = false;   ///< The submit host has a new user id for the name.
  DROVER_FIELDS(user, submit_host, uid, has_changed)
};

/// What the planner wants of a node. It goes by a record that may be out of date, so the node
/// ignores a command that does not suit its phase.
struct PowerCommand {
  enum class Verb : uint8_t { wake, retire, keep, stop, give_up, check, reboot, kCount };
  Verb verb = Verb::wake;
  DROVER_FIELDS(verb)
};

enum class PoolProgram : uint8_t { start, stop, check, kCount };

/// How a program of the node's pool has ended. A check fails if it finds that the node is gone.
struct PoolProgramEnded {
  PoolProgram program = PoolProgram::start;
  std::optional<std::string> failure;
  DROVER_FIELDS(program, failure)
};

using NodeMessage =
    std::variant<AgentJoined, AgentLeft, Heartbeat, AttemptResult, Launch, StopOrder,
                 Acknowledgement, Tick, FaultPauseOver, AttemptReady, OtherNodesReady, NodeCommand,
                 PreemptOrder, SignalOrder, NodeSections, AccountRetry, StartWatch, AccountVerdict,
                 StepReport, LaunchOutcome, RecallOrder, RecallOverdue, PowerCommand,
                 PoolProgramEnded>;

// To the dependency tracker.

/// These committed jobs wait for a dependency or a start time.
struct WaitingJobs {
  std::vector<JobNumber> jobs;
  DROVER_FIELDS(jobs)
};

struct CommittedEvents {
  std::vector<Event> events;
  DROVER_FIELDS(events)
};

/// A job has a new start time.
struct NewStartTime {
  JobNumber job{};
  Time due;
  DROVER_FIELDS(job, due)
};

/// These jobs, or some of their members, had ended and are live again.
struct JobsRevived {
  std::vector<JobNumber> jobs;
  DROVER_FIELDS(jobs)
};

using DependencyMessage =
    std::variant<WaitingJobs, NewStartTime, CommittedEvents, Tick, JobsRevived>;

// To the gateway.

/// An order that the gateway is to send to the agent on this session.
struct AgentDelivery {
  SessionId session{};
  Packed<ToAgent> message;
  DROVER_FIELDS(session, message)
};

struct JobsEnded {
  std::vector<JobId> jobs;
  std::optional<RequestId> found_for;  ///< The Await for which a request handler looked them up.
  DROVER_FIELDS(jobs, found_for)
};

/// A write has failed. Memory is then ahead of the store, so the server must recover from the
/// store.
struct StoreFailed {
  Error error;
  DROVER_FIELDS(error)
};

/// An attempt has come to a node, or has left it. The gateway uses this to decide which users the
/// node's door may speak for.
struct NodeOccupancy {
  std::string node;
  std::string user;
  JobId job;
  bool begins = false;
  DROVER_FIELDS(node, user, job, begins)
};

struct TokenChange {
  std::vector<WebToken> added;
  std::vector<WebToken> removed;
  DROVER_FIELDS(added, removed)
};

/// Asks the owner's helper on the submit host to fetch the output that nodes keep of a job.
struct DeliveryWanted {
  JobId job;
  std::string user;
  std::string host;
  DROVER_FIELDS(job, user, host)
};

/// Asks a host for a user's id, to find out whether the name has been given to another person.
struct AccountCheck {
  std::string user;
  std::string host;
  std::optional<std::string> node;  ///< A node whose launch waits for an AccountVerdict.
  DROVER_FIELDS(user, host, node)
};

/// Has a pool's program run for a node. It passes through the journal, so that the node's new phase
/// is durable first.
struct PoolOrder {
  std::string pool;
  PoolProgram program = PoolProgram::start;
  std::string node;
  DROVER_FIELDS(pool, program, node)
};

using GatewayMessage =
    std::variant<Answer, AgentDelivery, JobsEnded, StoreFailed, NodeOccupancy, Staff, TokenChange,
                 DeliveryWanted, AccountCheck, ClientRequest, PoolOrder>;

// To the journal.

struct StatusChange {
  JobId job;
  State was = State::queued;
  JobStatus status;
  DROVER_FIELDS(job, was, status)
};

/// The response to a request that changed something. It is stored in the same batch as the change,
/// so that a repeat of the request gets the same response and has no second effect.
struct Receipt {
  Caller caller;
  Packed<Response> response;
  DROVER_FIELDS(caller, response)
};

/// A job's definition after an alteration.
struct Redefinition {
  JobDefinition job;
  Credentials was;
  /// The old definition, if attempts or members have used it.
  std::optional<JobDefinition> replaced;
  /// What the job needed in the store before, if its dependencies have changed.
  std::optional<JobReferences> released;
  std::string old_name;
  DROVER_FIELDS(job, was, replaced, released, old_name)
};

/// What the store needs to know of a job that had ended as a whole, and is live again.
struct Reopening {
  Time ended;
  JobReferences references;
  Mail mail;
  DROVER_FIELDS(ended, references, mail)
};

/// The charge for a member that began before its array got other credentials.
struct EarlierCharge {
  Credentials who;
  Charge charge;
  DROVER_FIELDS(who, charge)
};

/// All that one message did to one job or array. It is written whole or not at all.
struct Commit {
  Credentials who;
  std::vector<StatusChange> changes;
  std::vector<Event> events;
  StateCounts count_change;
  /// What the job no longer needs in the store, if it has just ended.
  std::optional<JobReferences> released;
  std::optional<Receipt> receipt;
  std::optional<Redefinition> redefined;
  bool is_mailed = false;  ///< Whether the owner wants mail about the change to the job as a whole.
  ActivityTotals activity;
  std::vector<EarlierAttempt> earlier_attempts;
  std::vector<Charge> charges;
  std::vector<EarlierCharge> earlier_charges;
  std::string campaign;
  std::optional<Reopening> reopened;
  /// The job's parents, if the failure of one has just made it skip itself or some of its members.
  std::vector<JobNumber> skipped_after;
  DROVER_FIELDS(who, changes, events, count_change, released, receipt, redefined, is_mailed,
                activity, earlier_attempts, charges, earlier_charges, campaign, reopened,
                skipped_after)

  /// The job's counts before this commit. There must be changes, and the last of them is always
  /// that to the job as a whole.
  [[nodiscard]] StateCounts counts_before() const {
    return changes.back().status.state_counts() -= count_change;
  }
};

/// Asks for a job's actor to be dropped from memory once its commits are in the store. The actor
/// stays if more than `handled` messages have been sent to it by then.
struct Passivate {
  JobNumber job{};
  uint64_t handled = 0;
  DROVER_FIELDS(job, handled)
};

/// The journal sends this to itself. It arrives after all that was in the mailbox, and closes the
/// batch.
struct Flush {};

/// A node's record, with the receipt of the command that changed it. They share a batch, so the
/// command takes effect once.
struct NodeCommit {
  NodeRecord node;
  std::optional<Receipt> receipt;
  DROVER_FIELDS(node, receipt)
};

/// All the reservations that operators have made. They replace the stored ones.
struct ReservationsCommit {
  std::vector<Reservation> reservations;
  Receipt receipt;
  DROVER_FIELDS(reservations, receipt)
};

/// All the overrides of the configuration. They replace the stored ones.
struct OverridesCommit {
  std::vector<Override> overrides;
  Receipt receipt;
  DROVER_FIELDS(overrides, receipt)
};

struct TokenCommit {
  TokenChange change;
  Receipt receipt;
  DROVER_FIELDS(change, receipt)
};

/// `drover-scribe` has dealt with the notices in this range of numbers, so they can be erased.
struct NoticesHandled {
  uint64_t first = 0;
  uint64_t last = 0;
  DROVER_FIELDS(first, last)
};

/// All that an import of past jobs changes, which is written in one batch.
struct ImportCommit {
  UsageHistory usage_history;
  std::vector<PastJob> jobs;
  Receipt receipt;
  DROVER_FIELDS(usage_history, jobs, receipt)
};

/// The user id that a user name had on a host when it was last seen there.
struct KnownAccount {
  std::string user;
  std::string host;
  UserId uid{};
  Time seen;
  DROVER_FIELDS(user, host, uid, seen)
};

/// Records when a user name passed from one person to another.
struct UserRecord {
  std::string user;
  Time retired;
  /// When a new user id was noticed. It is kept until a manager has ruled on it.
  Time uid_changed;
  Time accounts_since;  ///< User ids that were seen before this time no longer count.
  // The highest job numbers that had been given out at `retired` and at `uid_changed`.
  JobNumber last_retired_job{};
  JobNumber last_job_before_change{};
  DROVER_FIELDS(user, retired, uid_changed, accounts_since, last_retired_job,
                last_job_before_change)

  [[nodiscard]] Time since() const { return std::max(retired, uid_changed); }
};

struct UserCommit {
  std::optional<UserRecord> user;
  std::optional<KnownAccount> account;
  TokenChange tokens;
  std::optional<Receipt> receipt;
  /// Takes the place of a receipt if the client is to repeat its request.
  std::optional<Answer> answer;
  std::optional<AuditEntry> audit_entry;
  DROVER_FIELDS(user, account, tokens, receipt, answer, audit_entry)
};

/// A job has carried out its part of a retry, and has sent its commit.
struct RetryDone {
  JobNumber job{};
  Retried counts;
  DROVER_FIELDS(job, counts)
};

struct BudgetCommand {
  Caller caller;
  std::variant<MakeDeposit, Withdraw, Refund> request;
  DROVER_FIELDS(caller, request)
};

/// Jobs have given their resources back. Their commits went to the journal before that, so the
/// answer has their charges.
struct FundsWanted {};

using JournalMessage =
    std::variant<Submission, Commit, NodeCommit, ReservationsCommit, UsageHistory, Policy,
                 AgentDelivery, Passivate, Flush, Tick, OverridesCommit, Receipt, NoticesHandled,
                 TokenCommit, AuditEntry, ImportCommit, UserCommit, DeliveryWanted, StepReport,
                 RetryOrder, RetryDone, BudgetCommand, FundsWanted, PoolOrder>;

}  // namespace drover
