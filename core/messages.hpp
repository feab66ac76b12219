#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/agent_protocol.hpp"

// The messages inside the server. Each variant lists all that one kind of actor accepts.
namespace drover {

/// Who asked for a change, and how to answer.
struct Caller {
  RequestId request{};
  std::string user;
  RequestKey key;
  DROVER_FIELDS(request, user, key)
};

/// A timer that an actor set for itself. `due` tells the latest from those that it overtook.
struct Tick {
  Time due;
  DROVER_FIELDS(due)
};

// To a desk, which answers or routes clients' requests.

struct Inquiry {
  Caller caller;
  Packed<Request> request;
  DROVER_FIELDS(caller, request)
};

using DeskMessage = std::variant<Inquiry>;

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
struct Departure {
  std::string user;
  int64_t jobs = 0;
  DROVER_FIELDS(user, jobs)
};

using QueueMessage = std::variant<Submission, Departure, NodeRecord>;

// To a job.

struct Offer {
  Allocation allocation;
  DROVER_FIELDS(allocation)
};

struct Instruction {
  Caller caller;
  Control control;
  DROVER_FIELDS(caller, control)
};

struct StartTimeCame {};

/// For these members or, with none, for the job as a whole.
struct DependenciesMet {
  std::vector<MemberIndex> members;
  DROVER_FIELDS(members)
};

struct DependencyImpossible {
  std::vector<MemberIndex> members;
  std::string detail;
  DROVER_FIELDS(members, detail)
};

using JobMessage = std::variant<Offer, AttemptResult, Instruction, StartTimeCame, DependenciesMet,
                                DependencyImpossible>;

// To the planner.

/// A job could use `starts` allocations of this shape now. It replaces the job's earlier demand.
struct Demand {
  JobNumber job{};
  std::string queue;
  Resources resources;
  std::optional<Duration> time_limit;
  int32_t priority = 0;
  uint32_t starts = 0;
  DROVER_FIELDS(job, queue, resources, time_limit, priority, starts)
};

struct Demands {
  std::vector<Demand> demands;
  DROVER_FIELDS(demands)
};

struct Release {
  AllocationId allocation{};
  DROVER_FIELDS(allocation)
};

struct NodeAvailability {
  std::string node;
  Incarnation incarnation{};
  std::optional<Resources> capacity;  ///< Absent: the node takes no new work.
  DROVER_FIELDS(node, incarnation, capacity)
};

/// The planner's note to itself: one pass serves all the events that arrive before this does.
struct Pass {};

using PlannerMessage = std::variant<Demands, Release, NodeAvailability, Pass>;

// To a node.

struct AgentJoined {
  SessionId session{};
  AgentHello hello;
  DROVER_FIELDS(session, hello)
};

struct AgentLeft {
  SessionId session{};
  DROVER_FIELDS(session)
};

struct Launch {
  AttemptId attempt;
  Incarnation incarnation{};
  DROVER_FIELDS(attempt, incarnation)
};

/// The pause after a node fault is over.
struct Recovered {};

using NodeMessage = std::variant<AgentJoined, AgentLeft, Heartbeat, AttemptResult, Launch,
                                 StopOrder, Acknowledgement, Tick, Recovered>;

// To the keeper of prerequisites.

/// These committed jobs wait for a dependency or a start time.
struct Watch {
  std::vector<JobNumber> jobs;
  DROVER_FIELDS(jobs)
};

struct Committed {
  std::vector<Event> events;
  DROVER_FIELDS(events)
};

using PrerequisiteMessage = std::variant<Watch, Committed, Tick>;

// To the gateway.

struct Answer {
  RequestId request{};
  Packed<Response> response;
  DROVER_FIELDS(request, response)
};

struct Delivery {
  SessionId session{};
  Packed<ToAgent> message;
  DROVER_FIELDS(session, message)
};

struct JobsEnded {
  std::vector<JobId> jobs;
  DROVER_FIELDS(jobs)
};

/// Memory is now ahead of the store, so the server must start again from the store.
struct StoreFailed {
  Error error;
  DROVER_FIELDS(error)
};

using GatewayMessage = std::variant<Answer, Delivery, JobsEnded, StoreFailed>;

// To the journal.

struct StatusChange {
  JobId job;
  State was = State::queued;
  JobStatus status;
  DROVER_FIELDS(job, was, status)
};

/// What a live job keeps in the store besides its own records.
struct Holdings {
  std::vector<Digest> attachments;
  std::vector<JobNumber> parents;
  DROVER_FIELDS(attachments, parents)
};

struct Receipt {
  Caller caller;
  Packed<Response> response;
  DROVER_FIELDS(caller, response)
};

/// All that one event did to one job or array.
struct Commit {
  std::string owner;
  std::string queue;
  std::vector<StatusChange> changes;
  std::vector<Event> events;
  Census census_change;
  std::optional<Holdings> released;
  std::optional<Receipt> receipt;
  DROVER_FIELDS(owner, queue, changes, events, census_change, released, receipt)
};

/// A job's actor may be dropped once its commits so far are in the store, unless more messages
/// than `handled` have been sent to it by then.
struct Rest {
  JobNumber job{};
  uint64_t handled = 0;
  DROVER_FIELDS(job, handled)
};

/// The journal's note to itself, which arrives after all that was waiting in its mailbox.
struct Flush {};

using JournalMessage = std::variant<Submission, Commit, NodeRecord, Delivery, Rest, Flush, Tick>;

}  // namespace drover
