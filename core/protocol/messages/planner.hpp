// The messages to the planner.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/protocol/messages/common.hpp"
#include "core/protocol/messages/job.hpp"

namespace drover {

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
  bool is_of_blocked_jobs =
      false;  ///< It is to have all the jobs that a limit blocks, and no other.
  DROVER_FIELDS(request, is_of_blocked_jobs)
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

}  // namespace drover
