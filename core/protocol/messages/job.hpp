// The messages to a job.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/protocol/messages/common.hpp"
#include "core/protocol/messages/queue.hpp"

namespace drover {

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

}  // namespace drover
