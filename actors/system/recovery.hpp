#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "actors/journal/campaign_mail.hpp"
#include "actors/journal/quotas.hpp"
#include "actors/node/node.hpp"
#include "actors/queue/queue.hpp"
#include "planner/planner.hpp"
#include "storage/batch_builder.hpp"

namespace drover {

/// The state that the actors start with. All of it is derived from the store's live records.
struct RecoveredState {
  BatchBuilder builder;
  Quotas quotas;
  Planner planner;
  std::map<std::string, Queue> queues;
  std::map<std::string, Node> nodes;
  /// The nodes that have attempts. Their leases run from the server's start, so each needs a Tick.
  std::set<std::string> busy_nodes;
  std::vector<NodeOccupancy> occupancies;
  WaitingJobs waiting;
  uint64_t live_jobs = 0;
  CampaignMail campaigns;
};

/// Returns `configured`, plus each queue that has left the configuration but still has live jobs.
/// Those jobs go on, and the queue accepts no new ones.
Policy policy_in_force(Policy configured, const Reader& reader);

/// Rebuilds the actors' state from the store. The builder's open batch then holds `meta` and marks
/// every node as down, and the caller must commit it. `reader` must outlive the nodes.
RecoveredState recover(const Reader& reader, const StoreMeta& meta, const Policy& policy, Time now);

/// A planner that has the stored reservations and usage history, but no nodes or jobs yet.
Planner planner_with_history(const Reader& reader, const Policy& policy, Epoch epoch, Time now);

}  // namespace drover
