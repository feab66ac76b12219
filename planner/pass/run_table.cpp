#include "planner/pass/run_table.hpp"

#include <algorithm>

#include "core/base/assert.hpp"

namespace drover {

bool Run::is_suspended() const {
  switch (phase) {
    case Phase::suspending:
    case Phase::suspended:
      return true;
    case Phase::awaiting:
    case Phase::running:
    case Phase::leaving:
      return false;
  }
  DROVER_UNREACHABLE();
}

bool Run::is_making_way(Time now) const {
  switch (phase) {
    case Phase::suspending:
    case Phase::leaving:
      return true;
    case Phase::running:
      return !may_extend && end <= now;
    case Phase::awaiting:
    case Phase::suspended:
      return false;
  }
  DROVER_UNREACHABLE();
}

Load Run::load() const {
  Load load = load_of(placements);
  load.cost = set_aside;
  return load;
}

Load load_of(const std::vector<NodePlacement>& placements) {
  Load load;
  load[LimitedResource::jobs] = 1;
  load[LimitedResource::nodes] = placements.size();
  for (const NodePlacement& placement : placements) {
    load.add(placement.resources);
  }
  return load;
}

Time claim_end(Time start, Duration time_limit) {
  return std::min(end_of(start, time_limit), kFarOff);
}

void RunTable::count(const Run& run, const Load& load, int64_t times, Time now) {
  Association& association = *run.holder.association;
  Associations::count(association, load, times);
  // A suspended job still counts against limits, but adds no fairshare usage.
  if (!run.is_suspended()) {
    associations_->charge(association, load, times, now);
    pending_->update_fairshare(association);
  }
}

void RunTable::apply(Run& run, int64_t times, Time now) {
  if (const Association& association = *run.holder.association;
      times > 0 && association.budget != nullptr) {
    // A job that began before its account had a budget may have no limit, and so no greatest cost.
    const Cost cost = association.with_cost(load_of(run.placements), run.holder.needs).cost;
    run.set_aside = std::max(run.set_aside, cost == kEndlessCost ? Cost{} : cost);
  }
  cluster_->claim({Time::min(), run.end}, run.placements, run.holder.needs.footprint.licences,
                  run.holder, times);
  count(run, run.load(), times, now);
  for (const auto& [subset, is_among] :
       {std::pair(&awaiting_, run.phase == Run::Phase::awaiting),
        {&suspended_, run.phase == Run::Phase::suspended},
        {&extending_, run.may_extend},
        {&licensed_, !run.holder.needs.footprint.licences.amounts.empty()}}) {
    if (is_among && times > 0) {
      subset->emplace(run.id, &run);
    } else if (is_among) {
      subset->erase(run.id);
    }
  }
}

Run& RunTable::add(Run run, Time now) {
  const AllocationId id = run.id;
  Run& added = runs_[id] = std::move(run);
  by_node_.resize(cluster_->nodes().size());
  for (const NodePlacement& placement : added.placements) {
    by_node_[placement.node].push_back(&added);
  }
  apply(added, 1, now);
  return added;
}

void RunTable::remove(const Run& run, Time now) {
  auto removed = runs_.extract(run.id);
  DROVER_ASSERT(!removed.empty());
  apply(removed.mapped(), -1, now);
  for (const NodePlacement& placement : run.placements) {
    std::erase(by_node_[placement.node], &run);
  }
}

void RunTable::vacate(Run& run, size_t node, Time now) {
  const auto placement = std::ranges::find(run.placements, node, &NodePlacement::node);
  if (placement == run.placements.end()) {
    return;
  }
  Load load;
  load.add(placement->resources);
  load[LimitedResource::nodes] = 1;
  cluster_->claim({Time::min(), run.end}, {*placement}, {}, run.holder, -1);
  count(run, load, -1, now);
  std::erase(by_node_[node], &run);
  run.placements.erase(placement);
}

Run* RunTable::find(AllocationId id) {
  const auto found = runs_.find(id);
  return found == runs_.end() ? nullptr : &found->second;
}

const std::vector<Run*>& RunTable::on_node(size_t node) const {
  static const std::vector<Run*> kNone;
  return node < by_node_.size() ? by_node_[node] : kNone;
}

}  // namespace drover
