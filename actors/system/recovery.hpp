#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "actors/journal/quotas.hpp"
#include "actors/node/node.hpp"
#include "actors/queue/queue.hpp"
#include "planner/planner.hpp"
#include "storage/batch_builder.hpp"

namespace drover {

/// What the actors start with, all derived from the store's live records.
struct RecoveredState {
  BatchBuilder builder;
  Quotas quotas;
  Planner planner;
  std::map<std::string, Queue> queues;
  std::map<std::string, Node> nodes;
  std::set<std::string> busy_nodes;  ///< Their leases run from now, so each needs a Tick.
  std::vector<NodeOccupancy> occupancies;
  WaitingJobs waiting;
  uint64_t live_jobs = 0;
};

/// `configured`, with any queue that has left the configuration but still has live jobs. Those
/// run on, and the queue accepts no more.
Policy policy_in_force(Policy configured, const Reader& reader);

/// The ledger's batch then holds `meta` and the news that no node is connected.
/// `reader` must outlive the nodes.
RecoveredState recover(const Reader& reader, const StoreMeta& meta, const Policy& policy, Time now);

/// With the stored reservations and experience, and as yet no nodes or jobs.
Planner planner_with_history(const Reader& reader, const Policy& policy, Epoch epoch, Time now);

}  // namespace drover
