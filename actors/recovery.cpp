#include "actors/recovery.hpp"

#include <algorithm>

#include "core/job.hpp"
#include "core/prerequisites.hpp"

namespace drover {

Node RecoveredState::NodeState::revive(const Archive& archive) const {
  Node node(record, archive);
  for (const auto& [job, status] : attempts) {
    node.restore(job, status);
  }
  return node;
}

std::vector<QueueConfig> queues_in_use(std::vector<QueueConfig> configured, const Reader& reader) {
  for (const QueueCensus& census : reader.censuses()) {
    if (census.jobs.live() > 0 &&
        std::ranges::find(configured, census.queue, &QueueConfig::name) == configured.end()) {
      configured.push_back({.name = census.queue, .max_jobs = 0});
    }
  }
  return configured;
}

RecoveredState recover(const Reader& reader, const StoreMeta& meta,
                       const std::vector<QueueConfig>& queues) {
  RecoveredState state{.ledger = Ledger(meta, reader.censuses()),
                       .planner = Planner(queues, meta.epoch)};
  for (const QueueConfig& config : queues) {
    state.queues.emplace(config.name, Queue(config));
  }
  for (NodeRecord& node : reader.nodes()) {
    node.state = NodeState::down;
    node.note.clear();
    state.ledger.add(node);
    for (auto& [name, queue] : state.queues) {
      queue.know(node);
    }
    state.nodes[node.name].record = node;
  }
  reader.for_each_live_job([&](const JobDefinition& job, const JobStatus& status) {
    const int64_t live = status.census().live();
    state.live_jobs += static_cast<uint64_t>(live);
    state.ledger.retain(job.owner, holdings_of(job.spec));
    state.queues.at(job.spec.queue).count(job.owner, live);
    state.planner.want(demand_of(job, status));
    if (has_prerequisites(job.spec, status)) {
      state.waiting.jobs.push_back(job.number);
    }
    reader.for_each_attempt(job.number, status, [&](const JobId& id, const JobStatus& attempt) {
      state.planner.restore(job.spec, attempt);
      state.nodes.at(attempt.allocation.value().shares.front().node)
          .attempts.emplace_back(id, attempt);
    });
  });
  return state;
}

}  // namespace drover
