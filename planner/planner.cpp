#include "planner/planner.hpp"

namespace drover {
namespace {

constexpr unsigned kAllocationBitsPerEpoch = 40;

Time end_of(Time start, Duration time_limit) {
  return time_limit == Duration::max() ? kNever : start + time_limit;
}

}  // namespace

Planner::Planner(const std::vector<QueueConfig>& queues, Epoch epoch)
    : last_allocation_(uint64_t{value_of(epoch)} << kAllocationBitsPerEpoch) {
  for (const QueueConfig& queue : queues) {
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
    const Candidate candidate{rank_of(demand),
                              {demand.resources, demand.time_limit.value_or(Duration::max())}};
    queue.line.insert(candidate);
    waiting_.emplace(demand.job, Waiting{&queue, candidate, demand.starts});
  }
}

void Planner::update(const NodeAvailability& availability) {
  const size_t node = node_named(availability.node);
  nodes_[node].incarnation = availability.incarnation;
  nodes_[node].capacity = availability.capacity.value_or(Resources{});
  capacity_.set(node, nodes_[node].capacity);
  refresh_room(node);
}

void Planner::release(AllocationId allocation) {
  const auto released = running_.extract(allocation);
  if (released.empty()) {
    return;
  }
  --released.mapped().queue->running;
  for (const auto& [node, end] : released.mapped().shares) {
    nodes_[node].used -= end->second;
    nodes_[node].ends.erase(end);
    refresh_room(node);
  }
}

Time Planner::restore(const JobSpec& spec, const JobStatus& status) {
  const Time end = end_of(status.started.value(), spec.time_limit.value_or(Duration::max()));
  occupy(status.allocation.value(), queues_.at(spec.queue), end);
  return end;
}

std::vector<Planner::Start> Planner::plan(Time now) {
  std::vector<Start> starts;
  // A job too large for every node that is up can be promised nothing, so it holds nobody back.
  const Line::Test could_ever_fit = [&](const Shape& shape) {
    return capacity_.first_fit(shape.resources).has_value();
  };
  while (const auto head = first(could_ever_fit)) {
    const auto node = free_.first_fit(head->shape.resources);
    if (!node) {
      backfill(*head, now, starts);
      break;
    }
    starts.push_back(start(*head, *node, now));
  }
  return starts;
}

void Planner::backfill(const Candidate& head, Time now, std::vector<Start>& starts) {
  // The reservation looks at every node, so it is made only when something could use a gap.
  if (!first([&](const Shape& shape) { return free_.first_fit(shape.resources).has_value(); })) {
    return;
  }
  Reservation reservation = reserve(head.shape.resources);
  const auto ends_in_time = [&](const Shape& shape) {
    const Time end = end_of(now, shape.time_limit);
    return end != kNever && end <= reservation.time;
  };
  const auto place = [&](const Shape& shape) {
    const bool is_harmless = ends_in_time(shape) || shape.resources.fits_in(reservation.spare);
    return free_.first_fit(shape.resources,
                           is_harmless ? std::nullopt : std::optional(reservation.node));
  };
  while (const auto next = first([&](const Shape& shape) { return place(shape).has_value(); })) {
    const size_t node = place(next->shape).value();
    if (node == reservation.node && !ends_in_time(next->shape)) {
      reservation.spare -= next->shape.resources;
    }
    starts.push_back(start(*next, node, now));
  }
}

Planner::Reservation Planner::reserve(const Resources& wanted) const {
  std::optional<Reservation> soonest;
  for (size_t index = 0; index < nodes_.size(); ++index) {
    const NodeState& node = nodes_[index];
    if (!wanted.fits_in(node.capacity)) {
      continue;
    }
    Resources used = node.used;
    for (auto end = node.ends.begin(); end != node.ends.end();) {
      const Time time = end->first;
      if (soonest && time >= soonest->time) {
        break;
      }
      for (; end != node.ends.end() && end->first == time; ++end) {
        used -= end->second;
      }
      if (const Resources room = node.capacity.less(used); wanted.fits_in(room)) {
        soonest = Reservation{index, time, room.less(wanted)};
        break;
      }
    }
  }
  // Jobs with no limit end in an order that nobody knows, so nothing is known to be spare then.
  if (soonest.value().time == kNever) {
    soonest->spare = {};
  }
  return *soonest;
}

std::optional<Candidate> Planner::first(const Line::Test& passes) const {
  std::optional<Candidate> best;
  for (const auto& [name, queue] : queues_) {
    if (queue.max_running && queue.running >= *queue.max_running) {
      continue;
    }
    if (const auto found = queue.line.first(passes); found && (!best || found->rank < best->rank)) {
      best = found;
    }
  }
  return best;
}

Planner::Start Planner::start(const Candidate& candidate, size_t node, Time now) {
  const Share share{nodes_[node].name, nodes_[node].incarnation, candidate.shape.resources};
  Start started{candidate.rank.job,
                {AllocationId{++last_allocation_}, {share}},
                end_of(now, candidate.shape.time_limit)};
  const auto waiting = waiting_.find(started.job);
  QueueState& queue = *waiting->second.queue;
  occupy(started.allocation, queue, started.end);
  if (--waiting->second.starts == 0) {
    queue.line.erase(candidate);
    waiting_.erase(waiting);
  }
  return started;
}

void Planner::occupy(const Allocation& allocation, QueueState& queue, Time end) {
  Running& running = running_[allocation.id];
  running.queue = &queue;
  ++queue.running;
  for (const Share& share : allocation.shares) {
    const size_t node = node_named(share.node);
    nodes_[node].used += share.resources;
    running.shares.emplace_back(node, nodes_[node].ends.emplace(end, share.resources));
    refresh_room(node);
  }
}

size_t Planner::node_named(const std::string& name) {
  // Growing the vector must move the maps, not copy them: running_ points into them.
  static_assert(std::is_nothrow_move_constructible_v<NodeState>);
  const auto [found, is_new] = node_by_name_.try_emplace(name, nodes_.size());
  if (is_new) {
    nodes_.push_back({.name = name});
  }
  return found->second;
}

void Planner::refresh_room(size_t node) {
  free_.set(node, nodes_[node].capacity.less(nodes_[node].used));
}

}  // namespace drover
