#include "planner/timeline/timeline.hpp"

#include <algorithm>
#include <utility>

#include "core/base/assert.hpp"
#include "planner/timeline/nearest_placement.hpp"

namespace drover {

// This file records claims, and finds where a job can start now. timeline_future.cpp finds later
// starts.

void Timeline::FreeSummary::merge(const FreeSummary& other) {
  free = most_of(free, other.free);
  lasting = most_of(lasting, other.lasting);
  until = std::max(until, other.until);
  closes = std::max(closes, other.closes);
  all_cores += other.all_cores;
}

Timeline::Timeline(const Policy& policy, const std::vector<NodeRecord>& nodes,
                   const ReservationCalendar& calendar, Sleepers sleepers)
    : policy_(&policy), nodes_(&nodes), calendar_(&calendar), sleepers_(sleepers) {
  for (size_t node = 0; node < nodes.size(); ++node) {
    touch(node);
  }
}

void Timeline::touch(size_t node) {
  if (node >= profiles_.size()) {
    profiles_.resize(node + 1);
    sole_uses_.resize(node + 1);
    branch_by_node_.resize(node + 1);
    is_stale_.resize(node + 1);
  }
  if (!is_stale_[node]) {
    is_stale_[node] = true;
    stale_nodes_.push_back(node);
  }
  for (EarliestFitIndex& index : earliest_fit_) {
    index.touch(node);
  }
}

void Timeline::add(Window window, const std::vector<NodePlacement>& placements,
                   const NamedAmounts& licences, int64_t times) {
  for (const NodePlacement& placement : placements) {
    touch(placement.node);
    profiles_[placement.node].add(window, placement.resources, times);
  }
  if (!licences.amounts.empty()) {
    licences_.add(window, {.others = licences}, times);
  }
}

void Timeline::add_sole_user(Window window, const std::vector<NodePlacement>& placements,
                             const std::string& user, int64_t times) {
  const auto is_this = [&](const SoleUse& use) {
    return use.user == user && use.window.start == window.start && use.window.end == window.end;
  };
  for (const NodePlacement& placement : placements) {
    std::vector<SoleUse>& uses = sole_uses_[placement.node];
    if (times > 0) {
      uses.push_back({window, user});
    } else {
      uses.erase(std::ranges::find_if(uses, is_this));
    }
  }
}

Time Timeline::first_open(size_t node, const NodeAccess& access, Time from, Duration length,
                          Time before) const {
  from = must_wake(node) ? std::max(from, (*nodes_)[node].awake_at(now_)) : from;
  for (Time tried = Time::min(); tried != from && from < before;) {
    tried = from = calendar_->first_open(node, access, from, length, before);
    for (const auto& [window, user] : sole_uses_[node]) {
      // A job that is past its limit is still there.
      const Time end = std::max(window.end, now_ + Duration(1));
      if (from < before && user != access.sole_user && from < end &&
          window.start < end_of(from, length)) {
        from = end;
      }
    }
  }
  return std::min(from, before);
}

const Resources& Timeline::capacity(size_t node) const {
  static const Resources kNothing;
  const NodeRecord& record = (*nodes_)[node];
  return record.state == NodeState::up || record.can_be_woken() ? record.capacity : kNothing;
}

Resources Timeline::free_now(size_t node, Time now, Duration length) const {
  const ResourceProfile& profile = profiles_[node];
  if (must_wake(node)) {
    return {};
  }
  return capacity(node).less(most_of(profile.held(), profile.peak({now, end_of(now, length)})));
}

Timeline::PlacementKey Timeline::placement_key_of(size_t node, const Resources& free) const {
  const NodeRecord& record = (*nodes_)[node];
  const CoarseResources size = to_coarse(record.capacity, true);
  const int64_t cores = free.cores;
  PlacementKey key{.order = {cores}, .node = node};
  switch (policy_->placement) {
    case PlacementPolicy::pack:
      return key;
    case PlacementPolicy::spread:
      key.order = {-cores};
      return key;
    case PlacementPolicy::smallest:
      key.order = {size.gpus, size.cores, static_cast<int64_t>(size.memory), cores};
      return key;
    case PlacementPolicy::nearest:
      for (const std::string& prefix : policy_->nearest_by) {
        key.label.insert(0, " ").insert(0, label_of(record, prefix));
      }
      return key;
    case PlacementPolicy::kCount:
      break;
  }
  DROVER_UNREACHABLE();
}

void Timeline::refresh_free_node(size_t node, Time now) {
  const ResourceProfile& profile = profiles_[node];
  const Resources& all = capacity(node);
  const Resources free = must_wake(node) ? Resources{} : all.less(profile.held());
  FreeNodeIndex::Branch*& branch = branch_by_node_[node];
  PlacementKey key = placement_key_of(node, free);
  if (branch != nullptr && (free.cores == 0 || branch->item != key)) {
    free_nodes_.erase(*std::exchange(branch, nullptr));
  }
  if (free.cores == 0) {
    return;
  }
  branch = branch == nullptr ? &free_nodes_.insert(std::move(key)) : branch;
  const Resources lasting = all.less(profile.peak({Time::min(), kNever}));
  const auto blocking = calendar_->next_blocking(node, {}, now);
  FreeNodeIndex::set(*branch, {.free = to_coarse(free, free.cores == all.cores),
                               .lasting = to_coarse(lasting, lasting.cores == all.cores),
                               .until = lasting == free ? Time::min() : profile.last_rise(),
                               .closes = blocking ? blocking->second.start : kNever,
                               .all_cores = free.cores});
}

void Timeline::refresh_free_nodes(Time now) {
  for (const size_t node : stale_nodes_) {
    is_stale_[node] = false;
    refresh_free_node(node, now);
  }
  stale_nodes_.clear();
}

uint64_t Timeline::free_cores(Time now) {
  refresh_free_nodes(now);
  return free_nodes_.root() == nullptr ? 0 : free_nodes_.root()->whole.all_cores;
}

template <class Visit>
void Timeline::scan_free_nodes(const CoarseResources& wanted, const FitQuery& query, Time now,
                               const Visit& visit) {
  refresh_free_nodes(now);
  // The index knows only when a node's next reservation begins, not which it is. So it can rule
  // nodes out only for a job that no reservation lets in.
  const bool is_admitted_nowhere = query.access != nullptr && query.access->admitted_by.empty();
  const Time end =
      is_admitted_nowhere ? end_of(now, query.access->clear_for(query.time_limit)) : Time::min();
  const Time assumed_end = end_of(now, query.assumed_length);
  const auto may_hold = [&](const FreeSummary& free_resources) {
    return end <= free_resources.closes &&
           (wanted.fits_in(free_resources.lasting) ||
            (wanted.fits_in(free_resources.free) &&
             (assumed_end <= free_resources.until || assumed_end == now)));
  };
  free_nodes_.scan(may_hold, [&](const PlacementKey& key) { return visit(key.node); });
}

CandidateSearch Timeline::search_now(const FitQuery& query, Time now) {
  return [this, &query, now](const Part& part, const std::function<bool(CandidateNode)>& show) {
    scan_free_nodes(to_coarse(part.each, query.footprint->is_exclusive), query, now,
                    [&](size_t node) {
                      return !is_open(node, *query.access, now, query.time_limit) ||
                             show({node, free_now(node, now, query.assumed_length)});
                    });
  };
}

bool Timeline::has_licences_at(const FitQuery& query, Time start) const {
  const NamedAmounts& wanted = query.footprint->licences;
  return wanted.amounts.empty() ||
         wanted.fits_in(NamedAmounts(policy_->licences) -=
                        licences_.peak({start, end_of(start, query.assumed_length)}).others);
}

bool Timeline::has_licences_now(const FitQuery& query, Time now) const {
  const NamedAmounts& wanted = query.footprint->licences;
  return wanted.amounts.empty() ||
         (has_licences_at(query, now) &&
          wanted.fits_in(NamedAmounts(policy_->licences) -= licences_held()));
}

bool Timeline::may_start(const MinimumFitQuery& least, Time now) {
  const FitQuery& sample = least.sample;
  if (least.cores > free_cores(now) ||
      (sample.footprint != nullptr && !has_licences_now(sample, now))) {
    return false;
  }
  const auto suits = [&](size_t node) {
    const Part& part = sample.footprint->parts.front();
    return has_properties((*nodes_)[node], part.properties) &&
           is_open(node, *sample.access, now, sample.time_limit) &&
           (part.each.others.amounts.empty() ||
            part.each.others.fits_in(free_now(node, now, sample.assumed_length).others));
  };
  uint32_t nodes = 0;
  scan_free_nodes(least.on_node, sample, now, [&](size_t node) {
    nodes += sample.footprint == nullptr || suits(node) ? 1 : 0;
    return nodes < least.nodes;
  });
  return nodes >= least.nodes;
}

bool Timeline::has_cores_and_licences(const FitQuery& query, Time now) {
  return query.footprint->cores() <= free_cores(now) && has_licences_now(query, now);
}

bool Timeline::can_start(const FitQuery& query, Time now) {
  return has_cores_and_licences(query, now) &&
         place(*query.footprint, *nodes_, search_now(query, now)).has_value();
}

std::optional<std::vector<NodePlacement>> Timeline::place_now(const FitQuery& query, Time now) {
  auto placements = has_cores_and_licences(query, now)
                        ? place(*query.footprint, *nodes_, search_now(query, now))
                        : std::nullopt;
  if (placements && placements->size() > 1 && policy_->placement == PlacementPolicy::nearest) {
    return place_nearest(*query.footprint, *nodes_, search_now(query, now), policy_->nearest_by)
        .value_or(*placements);
  }
  return placements;
}

}  // namespace drover
