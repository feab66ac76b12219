#include "planner/explain/wait_reasons.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "planner/pass/planner_state.hpp"

namespace drover {
namespace {

WaitReason held_by(WaitCause cause, const LimitRule& rule, LimitedResource resource) {
  return {cause, rule.kind, !rule.user.empty(), resource};
}

class WaitReasonFinder {
 public:
  explicit WaitReasonFinder(PlannerState& state)
      : state_(&state), with_backlog_(state.associations.counters_with_backlog()) {
    for (const Run* run : state.runs.awaiting() | std::views::values) {
      awaiting_victims_.insert(run->holder.job);
    }
  }

  /// A job that named several queues gets the reason from the one in which it is nearest its start.
  WaitReason reason_of(JobNumber job) {
    if (state_->pending.starts(job) == 0) {
      return reason_outside_queue(job);
    }
    WaitReason best = reason_of_entry(job);
    for (const JobNumber entry : state_->entries_of(job)) {
      const WaitReason there = reason_of_entry(entry);
      if (there.cause == WaitCause::resources ||
          (there.cause == WaitCause::priority && best.cause != WaitCause::resources)) {
        best = there;
      }
    }
    return best;
  }

 private:
  WaitReason reason_of_entry(JobNumber entry) {
    const Candidate candidate = state_->pending.candidate(entry);
    if (waits_for_sleepers(candidate) && !obstacle_of(candidate)) {
      return {WaitCause::nodes_asleep};
    }
    if (state_->pending.promised_starts(entry) > 0) {
      return {lacks_licences(candidate) ? WaitCause::licences : WaitCause::resources};
    }
    if (const std::optional<WaitReason>& obstacle = obstacle_of(candidate)) {
      return *obstacle;
    }
    return {head_of(candidate.association->who->queue) == entry ? WaitCause::resources
                                                                : WaitCause::priority};
  }

  /// The jobs of one class share their Needs, and so are judged once.
  bool waits_for_sleepers(const Candidate& job) {
    if (state_->policy.pools.empty()) {
      return false;
    }
    const auto [known, is_new] = waits_for_sleepers_.try_emplace(job.needs);
    if (is_new) {
      const auto slot = state_->cluster.timeline(job.constraints->timeline_id)
                            .earliest(query_of(job), state_->now);
      known->second = slot && std::ranges::any_of(slot->placements, [&](const NodePlacement& one) {
                        return state_->cluster.nodes()[one.node].is_powered_down();
                      });
    }
    return known->second;
  }

  [[nodiscard]] WaitReason reason_outside_queue(JobNumber job) const {
    for (const LimitCounter* counter : with_backlog_) {
      if (counter->backlog.contains(job)) {
        return held_by(WaitCause::queued_limit, counter->rule, LimitedResource::jobs);
      }
    }
    return {awaiting_victims_.contains(job) ? WaitCause::resources : WaitCause::none};
  }

  static FitQuery query_of(const Candidate& job) {
    return {&job.needs->footprint, &job.constraints->access, job.needs->time_limit};
  }

  [[nodiscard]] bool lacks_licences(const Candidate& job) const {
    const Timeline& timeline = state_->cluster.timeline(job.constraints->timeline_id);
    return !job.needs->footprint.licences.fits_in(NamedAmounts(timeline.licences()) -=
                                                  timeline.licences_held());
  }

  /// The jobs of one class share their Needs, and so are judged once.
  const std::optional<WaitReason>& obstacle_of(const Candidate& job) {
    const auto [known, is_new] = obstacles_.try_emplace(job.needs);
    if (is_new) {
      known->second = find_obstacle(job);
    }
    return known->second;
  }

  /// Returns what would keep the job waiting even if no other job went before it.
  [[nodiscard]] std::optional<WaitReason> find_obstacle(const Candidate& job) const {
    const Load load = load_of(job.needs->footprint);
    for (const LimitCounter* counter : job.association->counters | std::views::reverse) {
      for (const LimitedResource resource : kLimitedResources) {
        const uint64_t limit = counter->limit(resource, LimitTier::hard);
        if (limit != Limit::kNone &&
            load[resource] > limit - std::min(limit, counter->load[resource])) {
          const LimitRule& rule = counter->rule;
          const bool is_stopped = limit == 0 && resource == LimitedResource::jobs &&
                                  rule.kind == Credential::queue && rule.user.empty();
          return held_by(is_stopped ? WaitCause::queue_stopped : WaitCause::limit, rule, resource);
        }
      }
    }
    if (job.association->load_for(*job.needs).cost >
        job.association->headroom(LimitTier::hard).cost) {
      return WaitReason{WaitCause::budget};
    }
    if (lacks_licences(job)) {
      return WaitReason{WaitCause::licences};
    }
    ClusterResources& cluster = state_->cluster;
    FitQuery query = query_of(job);
    if (cluster.idle().can_start(query, state_->now)) {
      return std::nullopt;
    }
    NodeAccess everywhere{.user = query.access->user};
    everywhere.admitted_by.resize(cluster.calendar().reservations().size());
    std::iota(everywhere.admitted_by.begin(), everywhere.admitted_by.end(), 0);
    query.access = &everywhere;
    if (!cluster.idle().can_start(query, state_->now)) {
      return WaitReason{WaitCause::nodes_unavailable};
    }
    return WaitReason{job.needs->reservation.empty() ? WaitCause::reserved_nodes
                                                     : WaitCause::reservation};
  }

  /// The job that is next in the queue. There is none if one has a promise, since that goes first.
  JobNumber head_of(const std::string& queue) {
    const auto [known, is_new] = heads_.try_emplace(queue);
    const auto is_promised_there = [&](const Promise& promise) {
      return !promise.is_for_licence && promise.holder.association->who->queue == queue;
    };
    if (is_new && std::ranges::none_of(state_->promises, is_promised_there)) {
      const PendingQueue::Filter filter{
          LimitTier::hard, [](const MinimumNeeds& /*least*/) { return true; },
          [&](const Candidate& job) {
            return job.association->who->queue == queue && !obstacle_of(job);
          }};
      if (const auto head = state_->pending.first(filter)) {
        known->second = state_->pending.substitute_for(*head, filter).job;
      }
    }
    return known->second;
  }

  PlannerState* state_;
  std::unordered_set<JobNumber> awaiting_victims_;
  std::vector<const LimitCounter*> with_backlog_;
  std::unordered_map<const Needs*, std::optional<WaitReason>> obstacles_;
  std::unordered_map<const Needs*, bool> waits_for_sleepers_;
  std::map<std::string, JobNumber> heads_;
};

}  // namespace

std::vector<WaitReason> find_wait_reasons(Planner& planner, const std::vector<JobNumber>& jobs) {
  WaitReasonFinder finder(planner.state());
  std::vector<WaitReason> reasons(jobs.size());
  std::ranges::transform(jobs, reasons.begin(),
                         [&](JobNumber job) { return finder.reason_of(job); });
  return reasons;
}

}  // namespace drover
