#include "actors/system/recovery.hpp"

#include <algorithm>
#include <utility>

#include "actors/dependencies/dependency_tracker.hpp"
#include "actors/job/job.hpp"
#include "core/model/status/lifecycle.hpp"
#include "storage/history_pages.hpp"

namespace drover {

namespace {

/// What the array asked of the planner when this member began.
Demand demand_of_member(const Reader& reader, const JobDefinition& array, const JobStatus& status,
                        const JobStatus& member) {
  return member.keeps_revision
             ? demand_of(reader.as_of(array, member.revision), status, member.request)
             : demand_of(array, status, member.request);
}

}  // namespace

Policy policy_in_force(Policy configured, const Reader& reader) {
  std::vector<QueueConfig>& queues = configured.queues;
  for (const QueueCounts& state_counts : reader.queue_counts()) {
    if (state_counts.jobs.live() > 0 &&
        std::ranges::find(queues, state_counts.queue, &QueueConfig::name) == queues.end()) {
      queues.push_back({.name = state_counts.queue, .max_jobs = 0});
    }
  }
  return configured;
}

Planner planner_with_history(const Reader& reader, const Policy& policy, Epoch epoch, Time now) {
  Planner planner(policy, epoch, reader.bookings());
  planner.load_history(reader.usage_history(), now);
  planner.set_funds({reader.budgets()}, now);
  return planner;
}

RecoveredState recover(const Reader& reader, const StoreMeta& meta, const Policy& policy,
                       Time now) {
  RecoveredState state{.builder = BatchBuilder(meta, reader.queue_counts()),

                       .planner = planner_with_history(reader, policy, meta.epoch, now)};
  for (const QueueConfig& config : policy.queues) {
    state.queues.emplace(config.name, Queue(config.name, policy));
  }
  for (NodeRecord& node : reader.nodes()) {
    if (std::exchange(node.state, NodeState::down) != NodeState::down) {
      node.note = node.drained_for.value_or(std::string(kNotSinceRestart));
      node.since = now;
    }
    if (!node.power.pool.empty() || node.reboot.phase != RebootPhase::none) {
      state.planner.update({node.as_planned()}, now);
    }
    state.builder.add(node);
    for (auto& [name, queue] : state.queues) {
      queue.add_node(node);
    }
    state.nodes.try_emplace(node.name, node, reader, policy);
  }
  for (const CampaignRecord& campaign : reader.campaigns()) {
    state.campaigns.restore(campaign);
  }
  int64_t busy_cores = 0;
  reader.for_each_live_job([&](const JobDefinition& job, const JobStatus& status) {
    const int64_t live = status.state_counts().live();
    state.live_jobs += static_cast<uint64_t>(live);
    state.builder.retain(job.owner, references_of(job.spec));
    state.queues.at(job.spec.queue).count(job.owner, live);
    state.campaigns.count(job);
    const Demand demand = demand_of(job, status);
    state.quotas.count(demand.who, status.state_counts());
    state.planner.set_demand(demand, now);
    if (needs_tracking(job.spec, status)) {
      state.waiting.jobs.push_back(job.number);
    }
    const auto restore = [&](const JobId& id, JobStatus attempt) {
      busy_cores += attempt.busy_cores();
      // The node may have started a launch that was sent ahead, so its resources count as taken.
      lifecycle::start_launched(attempt);
      state.planner.restore(id.index ? demand_of_member(reader, job, status, attempt) : demand,
                            attempt, now);
      const std::vector<NodeShare>& shares = attempt.allocation.value().shares;
      for (size_t position = 0; position < shares.size(); ++position) {
        if (const std::string& node = shares[position].node; !shares[position].is_vacated) {
          state.nodes.try_emplace(node, NodeRecord{.name = node}, reader, policy)
              .first->second.restore(launch_of(id, job.owner, attempt, position), attempt);
          state.busy_nodes.insert(node);
          state.occupancies.push_back({node, job.owner, id, true});
        }
      }
    };
    reader.for_each_attempt(job.number, status, restore);
    reader.for_each_launched_ahead(job.number, status, restore);
  });
  state.builder.set_busy_cores(busy_cores);
  state.builder.resume_metrics(sample_at(reader, kNever));
  return state;
}

}  // namespace drover
