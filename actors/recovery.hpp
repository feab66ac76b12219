#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/node.hpp"
#include "core/queue.hpp"
#include "planner/planner.hpp"
#include "storage/ledger.hpp"

namespace drover {

/// What the actors start with, all derived from the store's live records.
struct RecoveredState {
  struct NodeState {
    NodeRecord record;
    std::vector<std::pair<JobId, JobStatus>> attempts;

    [[nodiscard]] Node revive(const Archive& archive) const;
  };

  Ledger ledger;
  Planner planner;
  std::map<std::string, Queue> queues;
  std::map<std::string, NodeState> nodes;
  Watch waiting;
  uint64_t live_jobs = 0;
};

/// `configured`, and any queue that has left the configuration but still has live jobs. Those
/// run on, and the queue accepts no more.
std::vector<QueueConfig> queues_in_use(std::vector<QueueConfig> configured, const Reader& reader);

/// The ledger's batch then holds `meta` and the news that no node is connected.
RecoveredState recover(const Reader& reader, const StoreMeta& meta,
                       const std::vector<QueueConfig>& queues);

}  // namespace drover
