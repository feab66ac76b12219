#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/model/history/accounting.hpp"
#include "core/model/job/alteration.hpp"
#include "core/model/node/node_record.hpp"
#include "core/model/policy/configuration.hpp"
#include "core/model/policy/demand.hpp"
#include "core/model/policy/policy_views.hpp"
#include "core/model/status/job_status.hpp"
#include "core/protocol/codec/wire.hpp"
#include "core/protocol/oversight_protocol.hpp"

// What clients, doors and the server say to each other. Variants only ever grow at the end.
namespace drover {

inline constexpr uint32_t kProtocolVersion = 1;
/// Rises with each release that adds to the messages. A server would ignore the additions of a
/// later revision, so a host does not work with a server whose revision is below its own.
inline constexpr uint32_t kProtocolRevision = 1;

/// Where a job comes from that waited under another scheduler.
struct Provenance {
  JobNumber number{};
  std::string owner;
  Time submitted;
  std::string submit_host;
  DROVER_FIELDS(number, owner, submitted, submit_host)
};

/// Accepts all of these jobs or none. Answered by Submitted.
struct Submit {
  std::vector<JobSpec> jobs;
  std::vector<Attachment> attachments;
  std::optional<Provenance> provenance;  ///< Of its only job.
  DROVER_FIELDS(jobs, attachments, provenance)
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
  start,    ///< At once, whatever its priority and the limits.
  collect,  ///< Files that a node kept have been fetched or delivered. The job may have ended.
  kCount
};

/// Answered by Done.
struct Control {
  Action action = Action::cancel;
  JobId job;
  std::optional<IndexSet> members;  ///< Only these members of the array `job`.
  std::optional<Duration> grace;    ///< For a cancellation, in place of the job's own.
  int64_t boost = 0;
  Signal signal = Signal::term;
  bool is_forced = false;  ///< A hold as an operator; a requeue of a job that is not rerunnable.
  std::string text;        ///< A cancellation's reason, or the node for a start.
  /// The holds to set or release. By default they are the user's for the job's owner, and the
  /// operator's for anyone else. An empty set keeps an owner to the user's hold, operator or not.
  std::optional<HoldKinds> holds;
  SignalTarget recipients = SignalTarget::handlers;
  std::optional<uint32_t> attempt;  ///< Whose kept files have left their node.
  bool is_delivered = false;        ///< The job's output is now at its proper paths.
  DROVER_FIELDS(action, job, members, grace, boost, signal, is_forced, text, holds, recipients,
                attempt, is_delivered)
};

/// Has two queued jobs change places in line. Answered by Done.
struct Swap {
  JobNumber one{};
  JobNumber other{};
  DROVER_FIELDS(one, other)
};

/// Answered by a JobPage: in the order of `ids` if there are any, else by number.
struct ListJobs {
  std::vector<JobId> ids;
  std::optional<std::string> user;
  std::optional<std::string> queue;
  std::optional<State> state;
  std::optional<Time> ended_since;  ///< Adds jobs that ended then or later to the live ones.
  JobNumber from{};
  bool adds_recent = false;      ///< As `ended_since`, with each queue's own period.
  std::string name_part;         ///< In any letter case.
  bool is_newest_first = false;  ///< Then `from` is the highest number, unless it is zero.
  std::optional<uint32_t> most;  ///< Rows on the page.
  DROVER_FIELDS(ids, user, queue, state, ended_since, from, adds_recent, name_part, is_newest_first,
                most)
};

/// Answered by a MemberPage.
struct ListMembers {
  JobNumber array{};
  MemberIndex from = 0;
  DROVER_FIELDS(array, from)
};

/// Answered by a ClusterView.
struct DescribeCluster {};

/// Answered by an Explanation.
struct Explain {
  JobId job;
  DROVER_FIELDS(job)
};

/// Answered by Done, once all of these jobs have ended.
struct Await {
  std::vector<JobId> jobs;
  bool cancels_if_abandoned = false;  ///< Should the client go first, as an interactive one might.
  DROVER_FIELDS(jobs, cancels_if_abandoned)
};

enum class NodeAction : uint8_t {
  drain,
  resume,
  abandon,  ///< The operator vouches that nothing runs on it any more.
  remove,
  annotate,
  kCount
};

/// Answered by Done.
struct ManageNode {
  NodeAction action = NodeAction::drain;
  std::string node;
  std::string note;
  DROVER_FIELDS(action, node, note)
};

/// Answered by the KeyList, once the changes in it, if any, are durable.
struct ManageKeys {
  std::optional<Invitation> invite;  ///< Its `expires` is ignored, in favour of `lifetime`.
  Duration lifetime{};
  std::optional<std::string> revoke;  ///< A host's name, or an invitation's fingerprint.
  bool lists_restored = false;        ///< The answer has only the hosts that await a review.
  bool accepts_restored = false;      ///< Those hosts count again.
  DROVER_FIELDS(invite, lifetime, revoke, lists_restored, accepts_restored)
};

/// A kind of helper, which runs as a job's owner and takes questions from that user's clients.
enum class Service : uint8_t {
  files,     ///< On any host, started when it is needed.
  tasks,     ///< On each node of a job but the first.
  terminal,  ///< Wherever an interactive job runs, so no host is named.
  kCount
};

struct Helper {
  Service service = Service::files;
  JobId job;
  std::string host;
  DROVER_FIELDS(service, job, host)
  auto operator<=>(const Helper&) const = default;
};

/// Answered by Relayed, once the helper has responded. It may get the question more than once.
struct Ask {
  Helper helper;
  std::string body;
  DROVER_FIELDS(helper, body)
};

/// From a helper on the door's own host. Answered by Relayed, with the next question.
struct Listen {
  Service service = Service::files;
  JobId job;
  DROVER_FIELDS(service, job)
};

/// Answered by Done.
struct Respond {
  RequestKey ticket;
  std::string body;
  DROVER_FIELDS(ticket, body)
};

/// Makes a reservation, or removes the one of that name. Answered by Reservations, with that one.
struct Reserve {
  Reservation reservation;
  std::optional<uint32_t> count;  ///< Only so many of its nodes: those that are free soonest.
  bool removes = false;
  DROVER_FIELDS(reservation, count, removes)
};

/// Answered by Reservations.
struct ListReservations {};

/// Answered by Shares.
struct ListShares {};

/// What could start now, in the caller's name. Answered by Openings.
struct ListBackfillWindows {
  Credentials who;
  DROVER_FIELDS(who)
};

/// Has the server read drover.toml again. Answered by Reloaded.
struct Reload {};

/// Takes effect whole or not at all. Answered by Reloaded.
struct Configure {
  std::vector<Override> changes;
  std::vector<SettingKey> resets;  ///< These, and all under them, go back to what the file says.
  bool ends_review = false;        ///< An operator has seen what a restoration may run again.
  DROVER_FIELDS(changes, resets, ends_review)
};

/// Answered by a Configuration.
struct ListSettings {};

/// Answered by a Ranking.
struct ListRanking {};

/// Answered by Events.
struct ListEvents {
  JobId job;
  DROVER_FIELDS(job)
};

/// Reads the script or the environment of one of the caller's live jobs. Answered by an Attachment.
struct ReadAttachment {
  Digest digest;
  DROVER_FIELDS(digest)
};

/// Counts jobs for fairshare and predictions, apart from those that ended no later than the last
/// that was counted. Answered by Recounted.
struct ImportPastJobs {
  std::vector<PastJob> jobs;  ///< In the order of their ends.
  DROVER_FIELDS(jobs)
};

enum class UserAction : uint8_t {
  retire,  ///< The person has left. Ends their jobs and tokens, and hides their history.
  keep,    ///< The user id has changed, but the person is the same.
  kCount
};

/// Answered by Done.
struct ManageUser {
  UserAction action = UserAction::retire;
  std::string user;
  DROVER_FIELDS(action, user)
};

using Request =
    std::variant<Submit, Control, ListJobs, ListMembers, DescribeCluster, Explain, Await,
                 ManageNode, ManageKeys, Ask, Listen, Respond, Reserve, ListReservations,
                 ListShares, ListBackfillWindows, Reload, Alteration, Swap, Configure, ListSettings,
                 ListRanking, ListEvents, ReadAttachment, ImportPastJobs, ReadEvents, ReadAuditLog,
                 ReadMetrics, DescribePlan, TakeSnapshot, IssueToken, RevokeTokens, ListTokens,
                 DescribeCaller, ManageUser, SumUsage>;

struct Done {
  std::string note;  ///< What the caller should know besides.
  DROVER_FIELDS(note)
};

/// The jobs took consecutive numbers from `first`.
struct Submitted {
  JobNumber first{};
  std::vector<std::string> warnings;
  bool was_there = false;  ///< An earlier request with the same provenance brought it.
  DROVER_FIELDS(first, warnings, was_there)
};

struct JobView {
  JobId id;
  JobDefinition definition;  ///< A member has its array's.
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

struct Member {
  MemberIndex index = 0;
  JobStatus status;
  DROVER_FIELDS(index, status)
};

struct MemberPage {
  std::vector<Member> members;
  std::optional<MemberIndex> next;
  /// Definitions that the array had when some of these members ended, in order of revision. Each
  /// serves the members whose revision is above that of the one before, and not above its own.
  std::vector<JobDefinition> earlier;
  DROVER_FIELDS(members, next, earlier)
};

struct QueueView {
  QueueConfig config;
  bool is_default = false;
  StateCounts jobs;
  DROVER_FIELDS(config, is_default, jobs)
};

struct Occupant {
  JobId job;
  uint32_t cores = 0;
  DROVER_FIELDS(job, cores)
};

struct NodeView {
  NodeRecord record;
  Resources used;
  uint32_t jobs = 0;
  std::vector<Occupant> occupants;  ///< Empty where jobs are private.
  DROVER_FIELDS(record, used, jobs, occupants)
};

struct ClusterView {
  Time server_started;
  std::vector<QueueView> queues;
  std::vector<NodeView> nodes;
  std::optional<Error> refusal;  ///< Why submissions are being refused, if they are.
  bool is_read_only = false;     ///< Nothing can change, and no node can join.
  NamedAmounts licences;
  NamedAmounts licences_used;
  Time now;
  std::string release;
  std::optional<Restoration> restoration;
  DROVER_FIELDS(server_started, queues, nodes, refusal, is_read_only, licences, licences_used, now,
                release, restoration)
};

struct Explanation {
  JobView job;
  std::string cause;     ///< In plain words.
  std::string forecast;  ///< Why there is no expected start, if a waiting job has none.
  std::optional<Time> expected_start;
  std::optional<uint64_t> jobs_ahead;
  std::vector<PriorityPart> priority;
  std::vector<std::string> remedies;  ///< Any one would start it now, as in "at most 2 cores".
  std::vector<JobStatus> earlier_attempts;  ///< The latest few, as they ended.
  DROVER_FIELDS(job, cause, forecast, expected_start, jobs_ahead, priority, remedies,
                earlier_attempts)
};

struct Relayed {
  RequestKey ticket;
  JobId job;
  std::string body;
  DROVER_FIELDS(ticket, job, body)
};

struct Reloaded {
  std::vector<std::string> awaiting_restart;  ///< Keys that have changed, and are not yet in force.
  std::vector<std::string> warnings;
  DROVER_FIELDS(awaiting_restart, warnings)
};

struct Configuration {
  std::vector<Setting> settings;
  DROVER_FIELDS(settings)
};

struct Events {
  std::vector<Event> events;
  DROVER_FIELDS(events)
};

struct PastJobsImported {
  uint64_t jobs = 0;
  DROVER_FIELDS(jobs)
};

using Response =
    std::variant<Error, Done, Submitted, JobPage, MemberPage, ClusterView, Explanation, KeyList,
                 Relayed, Reservations, FairshareTree, BackfillWindows, Reloaded, Configuration,
                 Ranking, Events, Attachment, PastJobsImported, EventPage, AuditPage,
                 MetricsHistory, Plan, WebTokens, CallerView, UsageSums>;

/// A client's number for one of its calls. Zero marks a reply about the connection itself.
enum class CallTag : uint32_t {};
/// A door's number for one of its clients.
enum class ConnectionId : uint64_t {};

/// From a client to its door.
struct Call {
  uint32_t version = 0;
  CallTag tag{};
  RequestKey key;
  Packed<Request> request;
  std::optional<std::string> token;  ///< A web token's secret, which then names the caller.
  DROVER_FIELDS(version, tag, key, request, token)
};

/// The door's first word, spoken once it can reach the server.
struct Greeting {
  uint32_t version = kProtocolVersion;
  std::string server;
  DROVER_FIELDS(version, server)
};

struct Reply {
  CallTag tag{};
  Packed<Response> response;
  DROVER_FIELDS(tag, response)
};

using ToClient = std::variant<Greeting, Reply>;

/// What a site asks of all its nodes.
struct NodeSettings {
  std::optional<Duration> lease;
  std::vector<std::string> shared_paths;        ///< The same files on every host.
  Duration patience = std::chrono::minutes(5);  ///< Of a job, with the host that it came from.
  DROVER_FIELDS(lease, shared_paths, patience)
};

/// The server's answer to the first message of a door or an agent.
struct Welcome {
  uint32_t version = kProtocolVersion;
  ClusterId cluster;
  Epoch epoch{};
  std::string server;
  NodeSettings node_settings;
  Duration stamp{};       ///< That of the agent's hello.
  uint32_t revision = 0;  ///< The server's kProtocolRevision.
  DROVER_FIELDS(version, cluster, epoch, server, node_settings, stamp, revision)
};

struct DoorHello {
  uint32_t version = kProtocolVersion;
  /// One program's own connection, on a system with no door for it to call through. A host may have
  /// many, and none of them is summoned.
  bool is_direct = false;
  bool looks_up_users = false;  ///< It answers LookUpUser.
  DROVER_FIELDS(version, is_direct, looks_up_users)
};

struct RelayedCall {
  ConnectionId connection{};
  std::string user;
  Call call;
  std::vector<std::string> groups;
  std::optional<UserId> uid;
  DROVER_FIELDS(connection, user, call, groups, uid)
};

struct ClientLeft {
  ConnectionId connection{};
  DROVER_FIELDS(connection)
};

struct RelayedReply {
  ConnectionId connection{};
  Reply reply;
  DROVER_FIELDS(connection, reply)
};

/// Under an invitation's key, joins a host. Under a door's key, replaces that host's keys.
struct Enrol {
  uint32_t version = kProtocolVersion;
  std::string name;
  std::string door_key;
  std::string agent_key;
  DROVER_FIELDS(version, name, door_key, agent_key)
};

struct Enrolled {
  HostKeys host;
  std::string server;
  DROVER_FIELDS(host, server)
};

/// Has a door start the helper for files, as this user.
struct StartHelper {
  std::string user;
  DROVER_FIELDS(user)
};

struct HelperFailed {
  std::string user;
  Error error;
  DROVER_FIELDS(user, error)
};

/// Asks a door which groups a user has on its host now. Answered by UserGroups.
struct LookUpUser {
  std::string user;
  DROVER_FIELDS(user)
};

struct UserGroups {
  std::string user;
  std::optional<std::vector<std::string>> groups;  ///< Absent if there is no such account.
  std::optional<Error> failure;                    ///< Of the lookup itself.
  std::optional<UserId> uid;
  DROVER_FIELDS(user, groups, failure, uid)
};

using FromDoor = std::variant<DoorHello, RelayedCall, ClientLeft, Enrol, HelperFailed, UserGroups>;
using ToDoor = std::variant<Error, Welcome, RelayedReply, Enrolled, StartHelper, LookUpUser>;

Result<> check_version(uint32_t version);
/// Refuses a server that is older than this program.
Result<> check_server(const Welcome& welcome);

}  // namespace drover
