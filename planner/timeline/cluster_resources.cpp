#include "planner/timeline/cluster_resources.hpp"

#include <algorithm>

#include "core/base/assert.hpp"
#include "core/model/common/gpu_shares.hpp"

namespace drover {

ClusterResources::ClusterResources(const Policy& policy, std::vector<Reservation> reservations)
    : policy_(&policy),
      calendar_(std::move(reservations), policy.has_single_user_nodes),
      preemptors_(policy.sections),
      idle_(policy, nodes_, calendar_, Timeline::Sleepers::at_once) {
  for (const QueueConfig& queue : policy.queues) {
    preemptors_.push_back({Credential::queue, queue.name, queue.job_policy});
  }
  std::erase_if(preemptors_, [](const Section& one) { return one.job_policy.preempts.empty(); });
  for (size_t timeline_id = 0; timeline_id <= preemptors_.size(); ++timeline_id) {
    timelines_.emplace_back(policy, nodes_, calendar_);
  }
}

void ClusterResources::touch(size_t node) {
  idle_.touch(node);
  for (Timeline& timeline : timelines_) {
    timeline.touch(node);
  }
}

size_t ClusterResources::node_named(const std::string& name) {
  const auto [found, is_new] = node_by_name_.try_emplace(name, nodes_.size());
  if (is_new) {
    incarnations_.emplace_back();
    calendar_.set_node(found->second, nodes_.emplace_back(NodeRecord{.name = name}));
    touch(found->second);
  }
  return found->second;
}

size_t ClusterResources::update(const NodeAvailability& availability) {
  const size_t node = node_named(availability.node.name);
  nodes_[node] = with_gpu_bins(availability.node);
  incarnations_[node] = availability.incarnation;
  calendar_.set_node(node, nodes_[node]);
  touch(node);
  return node;
}

NodeRecord ClusterResources::with_gpu_bins(NodeRecord node) const {
  if (has_gpu_bins_ && node.facts.revision > 0) {
    add_gpu_bins(node.capacity);
  }
  return node;
}

void ClusterResources::give_gpu_bins() {
  has_gpu_bins_ = true;
  for (size_t node = 0; node < nodes_.size(); ++node) {
    nodes_[node] = with_gpu_bins(std::move(nodes_[node]));
    touch(node);
  }
}

void ClusterResources::prepare_for(const Footprint& job) {
  if (!has_gpu_bins_ && std::ranges::any_of(job.parts, [](const Part& part) {
        return part.each.others.of(kGpuShare) > 0;
      })) {
    give_gpu_bins();
  }
}

void ClusterResources::advance(Time now) {
  for (Timeline& timeline : timelines_) {
    timeline.set_time(now);
  }
  for (const size_t node : calendar_.advance(now)) {
    touch(node);
  }
}

void ClusterResources::claim(Window window, const std::vector<NodePlacement>& placements,
                             const NamedAmounts& licences, const PlannedJob& holder,
                             int64_t times) {
  if (policy_->has_single_user_nodes) {
    timeline().add_sole_user(window, placements, holder.association->who->user, times);
  }
  for (uint32_t timeline_id = 0; timeline_id < timelines_.size(); ++timeline_id) {
    const std::optional<Preemption> how = preemption(TimelineId{timeline_id}, holder);
    if (!how) {
      timelines_[timeline_id].add(window, placements, licences, times);
      continue;
    }
    switch (*how) {
      case Preemption::suspend: {
        // A suspended job gives up only its cores. It keeps its memory, GPUs and licences.
        std::vector<NodePlacement> kept = placements;
        for (NodePlacement& placement : kept) {
          placement.resources.cores = 0;
        }
        timelines_[timeline_id].add(window, kept, licences, times);
        break;
      }
      case Preemption::requeue:
      case Preemption::checkpoint:
        break;
      case Preemption::kCount:
        DROVER_UNREACHABLE();
    }
  }
}

TimelineId ClusterResources::timeline_id_of(const Credentials& who) const {
  const auto found = std::ranges::find_if(
      preemptors_, [&](const Section& one) { return who.of(one.kind) == one.name; });
  return found == preemptors_.end() ? kMainTimeline
                                    : static_cast<TimelineId>(found - preemptors_.begin() + 1);
}

const JobPolicy& ClusterResources::policy_as_victim(TimelineId timeline_id,
                                                    const Credentials& who) const {
  const Credential kind = preemptors_.at(value_of(timeline_id) - 1).kind;
  return policy_->job_policy(kind, who.of(kind));
}

std::optional<Preemption> ClusterResources::preemption(TimelineId timeline_id,
                                                       const PlannedJob& victim) const {
  if (timeline_id == kMainTimeline) {
    return std::nullopt;
  }
  const Section& preemptor = preemptors_.at(value_of(timeline_id) - 1);
  const Credentials& who = *victim.association->who;
  if (std::ranges::count(preemptor.job_policy.preempts, who.of(preemptor.kind)) == 0) {
    return std::nullopt;
  }
  // A job that may not run again would be lost if it were stopped, so it is always suspended.
  return victim.needs.is_rerunnable ? policy_as_victim(timeline_id, who).when_preempted
                                    : Preemption::suspend;
}

bool ClusterResources::is_open(const std::vector<NodePlacement>& placements,
                               const NodeAccess& access, Time from, Duration length) const {
  return std::ranges::all_of(placements, [&](const NodePlacement& placement) {
    return timelines_.front().is_open(placement.node, access, from, length);
  });
}

}  // namespace drover
