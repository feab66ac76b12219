#include "planner/planner.hpp"

#include <algorithm>

namespace drover {
namespace {

constexpr unsigned kAllocationBitsPerEpoch = 40;

Time end_of(Time start, Duration time_limit) {
  return time_limit == Duration::max() ? kNever : start + time_limit;
}

bool may_fit(const Bound& bound, const Room& room) {
  return bound.cores <= room.nodes.cores() && room.nodes.first_fit(bound.on_one_node);
}

}  // namespace

Planner::Planner(const Policy& policy, Epoch epoch, Discipline discipline)
    : discipline_(discipline),
      capacity_{.licences = policy.licences},
      free_(capacity_),
      last_allocation_(uint64_t{value_of(epoch)} << kAllocationBitsPerEpoch) {
  for (const QueueConfig& queue : policy.queues) {
    queues_[queue.name] = {.priority = queue.priority, .max_running = queue.max_running};
  }
}

Rank Planner::rank_of(const Demand& demand) const {
  return {-(queues_.at(demand.queue).priority + demand.priority), demand.job};
}

uint32_t Planner::starts_wanted(JobNumber job) const {
  const auto found = waiting_.find(job);
  return found == waiting_.end() ? 0 : found->second.starts;
}

void Planner::want(const Demand& demand) {
  if (const auto old = waiting_.find(demand.job); old != waiting_.end()) {
    old->second.queue->line.erase(old->second.candidate);
    waiting_.erase(old);
  }
  if (demand.starts > 0) {
    QueueState& queue = queues_.at(demand.queue);
    const Shape shape{demand.time_limit.value_or(Duration::max()), demand.footprint};
    waiting_.emplace(demand.job,
                     Waiting{&queue, queue.line.insert(rank_of(demand), shape), demand.starts});
  }
}

void Planner::update(const NodeAvailability& availability) {
  const NodeRecord& record = availability.node;
  const size_t node = node_named(record.name);
  nodes_[node] = record;
  uses_[node].incarnation = availability.incarnation;
  capacity_.nodes.set(node, record.state == NodeState::up ? record.capacity : Resources{});
  refresh_room(node);
}

void Planner::release(const Release& release) {
  const auto found = running_by_id_.find(release.allocation);
  if (found == running_by_id_.end()) {
    return;
  }
  Running& running = found->second->second;
  std::erase_if(running.seats, [&](const Seat& seat) {
    const bool is_released = !release.node || nodes_[seat.node].name == *release.node;
    if (is_released) {
      uses_[seat.node].used -= seat.resources;
      refresh_room(seat.node);
    }
    return is_released;
  });
  if (running.seats.empty()) {
    --running.queue->running;
    licences_used_ -= running.licences;
    refresh_licences();
    running_.erase(found->second);
    running_by_id_.erase(found);
  }
}

Time Planner::restore(const JobSpec& spec, const JobStatus& status) {
  const Time end = end_of(status.started.value(), spec.time_limit.value_or(Duration::max()));
  Running running{.queue = &queues_.at(spec.queue),
                  .licences = footprint_of(spec.resources).licences};
  for (const Share& share : status.allocation.value().shares) {
    if (!share.is_vacated) {
      running.seats.push_back({node_named(share.node), share.resources});
    }
  }
  occupy(status.allocation->id, std::move(running), end);
  return end;
}

std::vector<Planner::Start> Planner::plan(Time now) {
  std::vector<Start> starts;
  // A job too large for the nodes that are up can be promised nothing, so it holds nobody back.
  const Line::Test could_ever_fit = fits_in(capacity_);
  while (free_.nodes.cores() > 0) {
    const auto head = first(could_ever_fit);
    const auto seats = head ? place(head->shape->footprint, free_, nodes_) : std::nullopt;
    if (!seats) {
      if (head && discipline_ == Discipline::easy) {
        backfill(*head, now, starts);
      }
      break;
    }
    starts.push_back(start(*head, *seats, now));
  }
  return starts;
}

void Planner::backfill(const Candidate& head, Time now, std::vector<Start>& starts) {
  // The reservation looks at every node, so it is made only when something could use a gap.
  if (!first(fits_in(free_))) {
    return;
  }
  Reservation reservation = reserve(head.shape->footprint);
  Room lasting = free_;  // Free now, and not needed by the head.
  const auto refresh_lasting = [&](size_t node) {
    const auto spare = reservation.spare.find(node);
    const Resources& free = free_.nodes.of(node);
    lasting.nodes.set(node,
                      spare == reservation.spare.end() ? free : least_of(free, spare->second));
    lasting.licences = least_of(free_.licences, reservation.spare_licences);
  };
  for (const auto& [node, spare] : reservation.spare) {
    refresh_lasting(node);
  }
  const auto room_for = [&](Duration time_limit) -> const Room& {
    const Time end = end_of(now, time_limit);
    return end != kNever && end <= reservation.time ? free_ : lasting;
  };
  const auto seats_for = [&](const Shape& shape) {
    return place(shape.footprint, room_for(shape.time_limit), nodes_);
  };
  const Line::Test is_harmless{
      [&](const Bound& bound) { return may_fit(bound, room_for(bound.time_limit)); },
      [&](const Shape& shape) { return seats_for(shape).has_value(); }};

  while (const auto next = first(is_harmless)) {
    const std::vector<Seat> seats = seats_for(*next->shape).value();
    const bool outlasts = &room_for(next->shape->time_limit) == &lasting;
    if (outlasts) {
      reservation.spare_licences -= next->shape->footprint.licences;
    }
    starts.push_back(start(*next, seats, now));
    for (const Seat& seat : seats) {
      if (const auto spare = reservation.spare.find(seat.node);
          outlasts && spare != reservation.spare.end()) {
        spare->second -= seat.resources;
      }
      refresh_lasting(seat.node);
    }
  }
}

Planner::Reservation Planner::reserve(const Footprint& head) const {
  Room future = free_;
  std::unordered_map<size_t, Resources> used;
  Stock licences_used = licences_used_;
  Reservation reservation;
  std::optional<std::vector<Seat>> seats;
  // The head fits an empty cluster, so it fits by the last end.
  for (auto next = running_.begin(); !seats && next != running_.end();) {
    for (reservation.time = next->first; next != running_.end() && next->first == reservation.time;
         ++next) {
      licences_used -= next->second.licences;
      for (const auto& [node, resources, slots] : next->second.seats) {
        Resources& left = used.try_emplace(node, uses_[node].used).first->second;
        future.nodes.set(node, capacity_.nodes.of(node).less(left -= resources));
      }
    }
    future.licences = Stock(capacity_.licences) -= licences_used;
    seats = place(head, future, nodes_);
  }
  // Jobs with no limit end in an order that nobody knows, so only what is free now is sure to be
  // then.
  const Room& sure = reservation.time == kNever ? free_ : future;
  for (const auto& [node, resources, slots] : seats.value()) {
    reservation.spare[node] = sure.nodes.of(node).less(resources);
  }
  reservation.spare_licences = sure.licences;
  reservation.spare_licences -= head.licences;
  return reservation;
}

Line::Test Planner::fits_in(const Room& room) const {
  return {[&room](const Bound& bound) { return may_fit(bound, room); },
          [&room, this](const Shape& shape) {
            return place(shape.footprint, room, nodes_).has_value();
          }};
}

std::optional<Candidate> Planner::first(const Line::Test& test) const {
  std::optional<Candidate> best;
  for (const auto& [name, queue] : queues_) {
    if (queue.max_running && queue.running >= *queue.max_running) {
      continue;
    }
    if (const auto found = queue.line.first(test); found && (!best || found->rank < best->rank)) {
      best = found;
    }
  }
  return best;
}

Planner::Start Planner::start(Candidate candidate, const std::vector<Seat>& seats, Time now) {
  Start started{candidate.rank.job,
                {AllocationId{++last_allocation_}},
                end_of(now, candidate.shape->time_limit)};
  for (const auto& [node, resources, slots] : seats) {
    started.allocation.shares.push_back(
        {nodes_[node].name, uses_[node].incarnation, resources, slots});
  }
  const auto waiting = waiting_.find(started.job);
  QueueState& queue = *waiting->second.queue;
  occupy(started.allocation.id, {&queue, seats, candidate.shape->footprint.licences}, started.end);
  if (--waiting->second.starts == 0) {
    queue.line.erase(candidate);
    waiting_.erase(waiting);
  }
  return started;
}

void Planner::occupy(AllocationId id, Running running, Time end) {
  ++running.queue->running;
  licences_used_ += running.licences;
  refresh_licences();
  for (const Seat& seat : running.seats) {
    uses_[seat.node].used += seat.resources;
    refresh_room(seat.node);
  }
  running_by_id_[id] = running_.emplace(end, std::move(running));
}

size_t Planner::node_named(const std::string& name) {
  const auto [found, is_new] = node_by_name_.try_emplace(name, nodes_.size());
  if (is_new) {
    nodes_.push_back({.name = name});
    uses_.emplace_back();
    capacity_.nodes.set(found->second, {});
  }
  return found->second;
}

void Planner::refresh_room(size_t node) {
  free_.nodes.set(node, capacity_.nodes.of(node).less(uses_[node].used));
}

void Planner::refresh_licences() {
  free_.licences = capacity_.licences;
  free_.licences -= licences_used_;
}

}  // namespace drover
