#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/model/policy/demand.hpp"
#include "core/model/status/job_references.hpp"
#include "core/protocol/agent_protocol.hpp"

// The messages inside the server. Each variant lists all that one kind of actor accepts.
namespace drover {

/// A timer that an actor set for itself. `due` tells the latest from those that it overtook.
struct Tick {
  Time due;
  DROVER_FIELDS(due)
};

/// On its way to a client, by the gateway.
struct Answer {
  RequestId request{};
  Packed<Response> response;
  DROVER_FIELDS(request, response)
};

// To a desk, which answers or routes clients' requests.

struct ClientRequest {
  Caller caller;
  Packed<Request> request;
  DROVER_FIELDS(caller, request)
};

using RequestMessage = std::variant<ClientRequest>;

// To a queue.

/// Visits each queue that it names, in turn, and then the journal.
struct Submission {
  Caller caller;
  Submit submit;
  std::vector<std::string> route;
  uint32_t queues_passed = 0;
  DROVER_FIELDS(caller, submit, route, queues_passed)
};

/// So many of a user's jobs have ended, or were refused after the queue had counted them.
struct JobsLeft {
  std::string user;
  int64_t jobs = 0;
  DROVER_FIELDS(user, jobs)
};

/// An alteration, with the job as it would then be. Visits its queue if it must, and then the job.
struct JobAlteration {
  Caller caller;
  Alteration change;
  JobDefinition job;  ///< Its `revision` is that which the change was made to.
  int64_t live_jobs = 0;
  DROVER_FIELDS(caller, change, job, live_jobs)
};

using QueueMessage = std::variant<Submission, JobAlteration, JobsLeft, NodeRecord, Policy>;

// To a job.

struct JobCommand {
  Caller caller;
  Control control;
  DROVER_FIELDS(caller, control)
};

struct Offer {
  Allocation allocation;
  std::optional<JobCommand> forced_by;
  DROVER_FIELDS(allocation, forced_by)
};

/// The job takes the place of those that have waited since then, and passes its own on.
struct Reorder {
  Caller caller;
  Time since;
  std::optional<JobNumber> next;
  Time next_since;
  DROVER_FIELDS(caller, since, next, next_since)
};

/// A new definition is durable. It reaches the job by way of the planner, so no offer for the old
/// one can follow it.
struct AlterationCommitted {
  JobNumber job{};
  DROVER_FIELDS(job)
};

struct StartTimeReached {
  Time due;
  DROVER_FIELDS(due)
};

/// For these members or, with none, for the job as a whole.
struct DependenciesMet {
  std::vector<MemberIndex> members;
  DROVER_FIELDS(members)
};

struct DependencyImpossible {
  std::vector<MemberIndex> members;
  std::string detail;
  SkipCause cause = SkipCause::failure;
  DROVER_FIELDS(members, detail, cause)
};

struct NodeReport {
  std::string node;
  AttemptResult result;
  bool had_begun = false;  ///< The node had seen the attempt's script run.
  DROVER_FIELDS(node, result, had_begun)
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

struct NodeReady {
  std::string node;
  AttemptId attempt;
  DROVER_FIELDS(node, attempt)
};

struct Preempt {
  AllocationId allocation{};
  PreemptionRequest preemption;
  DROVER_FIELDS(allocation, preemption)
};

/// The job has started on that node, though the restored store says otherwise.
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

/// The name of the job's owner has come to stand for another person, or a manager has ruled on
/// that.
struct OwnerChange {
  enum class Kind : uint8_t { suspected, dismissed, retired, kCount };
  Kind kind = Kind::suspected;
  std::string manager;
  DROVER_FIELDS(kind, manager)
};

using JobMessage =
    std::variant<Offer, Preempt, NodeReport, NodeReady, JobCommand, StartTimeReached,
                 DependenciesMet, DependencyImpossible, JobAlteration, AlterationCommitted, Reorder,
                 UnknownAttemptSeen, DesktopSuspension, OwnerChange, StartQuery, AttemptBegan>;

// To the planner.

struct Demands {
  std::vector<Demand> demands;
  DROVER_FIELDS(demands)
};

struct Release {
  AllocationId allocation{};
  std::optional<std::string> node;  ///< Only the share on this node.
  std::optional<Duration> ran;      ///< If the attempt came to an end of its own.
  std::optional<Time> ended;        ///< Which may be long ago, if the server was away.
  DROVER_FIELDS(allocation, node, ran, ended)
};

/// Its nodes have the order, ahead of any launch that this news brings about.
struct Suspended {
  AllocationId allocation{};
  DROVER_FIELDS(allocation)
};

struct ReservationCommand {
  Caller caller;
  Reserve request;
  ReservationView view;  ///< The answer, should it succeed.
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

struct UsageImport {
  Caller caller;
  ImportPastJobs request;
  DROVER_FIELDS(caller, request)
};

/// Only a node that is up takes new work.
struct NodeAvailability {
  NodeRecord node;
  Incarnation incarnation{};
  DROVER_FIELDS(node, incarnation)
};

/// The planner's note to itself: one pass serves all the events that arrive before this does.
struct PassDue {};

using PlannerMessage =
    std::variant<Demands, Release, Suspended, NodeAvailability, ReservationCommand, Policy, Tick,
                 PassDue, AlterationCommitted, TimeLimitChange, ForcedStart, UsageImport>;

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

/// The first node of several holds its launch back until Proceed.
struct Launch {
  AttemptId attempt;
  std::string owner;
  NodeRole node_role;
  DROVER_FIELDS(attempt, owner, node_role)
};

/// All the other nodes are ready.
struct OtherNodesReady {
  AttemptId attempt;
  DROVER_FIELDS(attempt)
};

struct NodeCommand {
  Caller caller;
  ManageNode request;
  DROVER_FIELDS(caller, request)
};

/// The pause after a node fault is over.
struct FaultPauseOver {};

/// It is time to try this user's jobs on the node again.
struct AccountRetry {
  std::string user;
  std::string submit_host;  ///< Empty once that host has been asked about the user.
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

using NodeMessage =
    std::variant<AgentJoined, AgentLeft, Heartbeat, AttemptResult, Launch, StopOrder,
                 Acknowledgement, Tick, FaultPauseOver, AttemptReady, OtherNodesReady, NodeCommand,
                 PreemptOrder, SignalOrder, NodeConfig, AccountRetry, StartWatch, AccountVerdict>;

// To the keeper of prerequisites.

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

using DependencyMessage = std::variant<WaitingJobs, NewStartTime, CommittedEvents, Tick>;

// To the gateway.

struct AgentDelivery {
  SessionId session{};
  Packed<ToAgent> message;
  DROVER_FIELDS(session, message)
};

struct JobsEnded {
  std::vector<JobId> jobs;
  std::optional<RequestId> found_for;  ///< The Await for which a desk looked them up.
  DROVER_FIELDS(jobs, found_for)
};

/// Memory is now ahead of the store, so the server must start again from the store.
struct StoreFailed {
  Error error;
  DROVER_FIELDS(error)
};

/// An attempt has come to a node, or left it. That decides whom the node's door may speak for.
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

/// A job waits for this one's output, so the owner's helper on the submit host is to fetch it.
struct DeliveryWanted {
  JobId job;
  std::string user;
  std::string host;
  DROVER_FIELDS(job, user, host)
};

/// The name may have been given to another person, so the host is to be asked for its user id.
struct AccountCheck {
  std::string user;
  std::string host;
  std::optional<std::string> node;  ///< A node whose launch waits for an AccountVerdict.
  DROVER_FIELDS(user, host, node)
};

using GatewayMessage = std::variant<Answer, AgentDelivery, JobsEnded, StoreFailed, NodeOccupancy,
                                    Staff, TokenChange, DeliveryWanted, AccountCheck>;

// To the journal.

struct StatusChange {
  JobId job;
  State was = State::queued;
  JobStatus status;
  DROVER_FIELDS(job, was, status)
};

struct Receipt {
  Caller caller;
  Packed<Response> response;
  DROVER_FIELDS(caller, response)
};

struct Redefinition {
  JobDefinition job;
  Credentials was;
  /// The definition until now, if attempts or members have ended under it.
  std::optional<JobDefinition> replaced;
  DROVER_FIELDS(job, was, replaced)
};

/// An attempt as it ended, where its job was then queued again.
struct EarlierAttempt {
  JobId job;
  JobStatus status;
  DROVER_FIELDS(job, status)
};

/// All that one event did to one job or array.
struct Commit {
  Credentials who;
  std::vector<StatusChange> changes;
  std::vector<Event> events;
  StateCounts count_change;
  std::optional<JobReferences> released;
  std::optional<Receipt> receipt;
  std::optional<Redefinition> redefined;
  bool is_mailed = false;  ///< The change to the job as a whole.
  ActivityTotals activity;
  std::vector<EarlierAttempt> earlier_attempts;
  std::vector<Charge> charges;
  DROVER_FIELDS(who, changes, events, count_change, released, receipt, redefined, is_mailed,
                activity, earlier_attempts, charges)

  /// Of a commit with changes, the last of which is that to the job as a whole.
  [[nodiscard]] StateCounts counts_before() const {
    return changes.back().status.state_counts() -= count_change;
  }
};

/// A job's actor may be dropped once its commits so far are in the store, unless more messages
/// than `handled` have been sent to it by then.
struct Passivate {
  JobNumber job{};
  uint64_t handled = 0;
  DROVER_FIELDS(job, handled)
};

/// The journal's note to itself, which arrives after all that was waiting in its mailbox.
struct Flush {};

/// One batch holds both, so a change to a node takes effect once.
struct NodeCommit {
  NodeRecord node;
  std::optional<Receipt> receipt;
  DROVER_FIELDS(node, receipt)
};

/// All the reservations that operators have made, in place of those stored.
struct ReservationsCommit {
  std::vector<Reservation> reservations;
  Receipt receipt;
  DROVER_FIELDS(reservations, receipt)
};

/// All the overrides of the configuration, in place of those stored.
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

/// The scribe has dealt with these notices.
struct NoticesHandled {
  uint64_t first = 0;
  uint64_t last = 0;
  DROVER_FIELDS(first, last)
};

/// One batch holds all that an import of past jobs changes.
struct ImportCommit {
  UsageHistory usage_history;
  std::vector<PastJob> jobs;
  Receipt receipt;
  DROVER_FIELDS(usage_history, jobs, receipt)
};

/// The user id with which a host has named a user.
struct KnownAccount {
  std::string user;
  std::string host;
  UserId uid{};
  Time seen;
  DROVER_FIELDS(user, host, uid, seen)
};

/// When a name ceased to stand for the person that it stood for before.
struct UserRecord {
  std::string user;
  Time retired;
  Time uid_changed;     ///< Until a manager has ruled on it.
  Time accounts_since;  ///< What was known of the user's ids before then no longer counts.
  // The highest job numbers that had been given out at the first two of those times.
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
  std::optional<Answer> answer;  ///< In place of a receipt, for a request that is to be repeated.
  std::optional<AuditEntry> audit_entry;
  DROVER_FIELDS(user, account, tokens, receipt, answer, audit_entry)
};

using JournalMessage =
    std::variant<Submission, Commit, NodeCommit, ReservationsCommit, UsageHistory, Policy,
                 AgentDelivery, Passivate, Flush, Tick, OverridesCommit, Receipt, NoticesHandled,
                 TokenCommit, AuditEntry, ImportCommit, UserCommit>;

}  // namespace drover
