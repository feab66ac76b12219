#include "planner/timeline.hpp"

#include <algorithm>

#include "planner/nearest.hpp"

namespace drover {

// Claims, and the room that there is now. timeline_future.cpp looks ahead.

void Timeline::Gap::absorb(const Gap& other) {
  free = most_of(free, other.free);
  lasting = most_of(lasting, other.lasting);
  until = std::max(until, other.until);
  closes = std::max(closes, other.closes);
  all_cores += other.all_cores;
}

Timeline::Timeline(const Policy& policy, const std::vector<NodeRecord>& nodes,
                   const Calendar& calendar)
    : policy_(&policy), nodes_(&nodes), calendar_(&calendar) {
  for (size_t node = 0; node < nodes.size(); ++node) {
    touch(node);
  }
}

void Timeline::touch(size_t node) {
  if (node >= profiles_.size()) {
    profiles_.resize(node + 1);
    berth_by_node_.resize(node + 1);
    is_berth_stale_.resize(node + 1);
  }
  if (!is_berth_stale_[node]) {
    is_berth_stale_[node] = true;
    stale_berths_.push_back(node);
  }
  for (Outlook& outlook : outlooks_) {
    outlook.touch(node);
  }
}

void Timeline::add(Window window, const std::vector<NodePlacement>& seats,
                   const NamedAmounts& licences, int64_t times) {
  for (const NodePlacement& seat : seats) {
    touch(seat.node);
    profiles_[seat.node].add(window, seat.resources, times);
  }
  if (!licences.amounts.empty()) {
    licences_.add(window, {.others = licences}, times);
  }
}

const Resources& Timeline::capacity(size_t node) const {
  static const Resources kNothing;
  const NodeRecord& record = (*nodes_)[node];
  return record.state == NodeState::up ? record.capacity : kNothing;
}

Resources Timeline::room_now(size_t node, Time now, Duration length) const {
  const Profile& profile = profiles_[node];
  return capacity(node).less(most_of(profile.held(), profile.peak({now, end_of(now, length)})));
}

Timeline::Berth Timeline::berth_of(size_t node, const Resources& free) const {
  const NodeRecord& record = (*nodes_)[node];
  const Extent size = extent_of(record.capacity, true);
  const int64_t cores = free.cores;
  Berth berth{.order = {cores}, .node = node};
  if (policy_->placement == PlacementPolicy::spread) {
    berth.order = {-cores};
  } else if (policy_->placement == PlacementPolicy::smallest) {
    berth.order = {size.gpus, size.cores, static_cast<int64_t>(size.memory), cores};
  } else if (policy_->placement == PlacementPolicy::nearest) {
    for (const std::string& prefix : policy_->nearest_by) {
      berth.label.insert(0, " ").insert(0, label_of(record, prefix));
    }
  }
  return berth;
}

void Timeline::refresh_berth(size_t node, Time now) {
  const Profile& profile = profiles_[node];
  const Resources& all = capacity(node);
  const Resources free = all.less(profile.held());
  Berths::Branch*& branch = berth_by_node_[node];
  Berth berth = berth_of(node, free);
  if (branch != nullptr && (free.cores == 0 || branch->item != berth)) {
    berths_.erase(*std::exchange(branch, nullptr));
  }
  if (free.cores == 0) {
    return;
  }
  branch = branch == nullptr ? &berths_.insert(std::move(berth)) : branch;
  const Resources lasting = all.less(profile.peak({Time::min(), kNever}));
  const auto bar = calendar_->next_bar(node, {}, now);
  Berths::set(*branch, {.free = extent_of(free, free.cores == all.cores),
                        .lasting = extent_of(lasting, lasting.cores == all.cores),
                        .until = lasting == free ? Time::min() : profile.last_rise(),
                        .closes = bar ? bar->second.start : kNever,
                        .all_cores = free.cores});
}

void Timeline::refresh_berths(Time now) {
  for (const size_t node : stale_berths_) {
    is_berth_stale_[node] = false;
    refresh_berth(node, now);
  }
  stale_berths_.clear();
}

uint64_t Timeline::free_cores(Time now) {
  refresh_berths(now);
  return berths_.root() == nullptr ? 0 : berths_.root()->whole.all_cores;
}

template <class Visit>
void Timeline::scan_berths(const Extent& wanted, const Wish& wish, Time now, const Visit& visit) {
  refresh_berths(now);
  const bool has_no_pass = wish.access != nullptr && wish.access->passes.empty();
  const Time end = has_no_pass ? end_of(now, wish.access->clear_for(wish.time_limit)) : Time::min();
  const Time exposed = end_of(now, wish.exposure);
  const auto may_hold = [&](const Gap& gap) {
    return end <= gap.closes &&
           (wanted.fits_in(gap.lasting) ||
            (wanted.fits_in(gap.free) && (exposed <= gap.until || exposed == now)));
  };
  berths_.scan(may_hold, [&](const Berth& berth) { return visit(berth.node); });
}

CandidateSearch Timeline::search_now(const Wish& wish, Time now) {
  return [this, &wish, now](const Part& part, const std::function<bool(CandidateNode)>& show) {
    scan_berths(extent_of(part.each, wish.footprint->is_exclusive), wish, now, [&](size_t node) {
      return !calendar_->is_open(node, *wish.access, now, wish.time_limit) ||
             show({node, room_now(node, now, wish.exposure)});
    });
  };
}

bool Timeline::has_licences_at(const Wish& wish, Time start) const {
  const NamedAmounts& wanted = wish.footprint->licences;
  return wanted.amounts.empty() ||
         wanted.fits_in(NamedAmounts(policy_->licences) -=
                        licences_.peak({start, end_of(start, wish.exposure)}).others);
}

bool Timeline::has_licences_now(const Wish& wish, Time now) const {
  const NamedAmounts& wanted = wish.footprint->licences;
  return wanted.amounts.empty() ||
         (has_licences_at(wish, now) &&
          wanted.fits_in(NamedAmounts(policy_->licences) -= licences_held()));
}

bool Timeline::may_start(const Floorspace& least, Time now) {
  const Wish& sample = least.sample;
  if (least.cores > free_cores(now) ||
      (sample.footprint != nullptr && !has_licences_now(sample, now))) {
    return false;
  }
  const auto suits = [&](size_t node) {
    const Part& part = sample.footprint->parts.front();
    return has_properties((*nodes_)[node], part.properties) &&
           calendar_->is_open(node, *sample.access, now, sample.time_limit) &&
           (part.each.others.amounts.empty() ||
            part.each.others.fits_in(room_now(node, now, sample.exposure).others));
  };
  uint32_t nodes = 0;
  scan_berths(least.on_node, sample, now, [&](size_t node) {
    nodes += sample.footprint == nullptr || suits(node) ? 1 : 0;
    return nodes < least.nodes;
  });
  return nodes >= least.nodes;
}

bool Timeline::may_seat(const Wish& wish, Time now) {
  return wish.footprint->cores() <= free_cores(now) && has_licences_now(wish, now);
}

bool Timeline::can_start(const Wish& wish, Time now) {
  return may_seat(wish, now) && place(*wish.footprint, *nodes_, search_now(wish, now)).has_value();
}

std::optional<std::vector<NodePlacement>> Timeline::seats_now(const Wish& wish, Time now) {
  auto seats =
      may_seat(wish, now) ? place(*wish.footprint, *nodes_, search_now(wish, now)) : std::nullopt;
  if (seats && seats->size() > 1 && policy_->placement == PlacementPolicy::nearest) {
    return place_nearest(*wish.footprint, *nodes_, search_now(wish, now), policy_->nearest_by)
        .value_or(*seats);
  }
  return seats;
}

}  // namespace drover
