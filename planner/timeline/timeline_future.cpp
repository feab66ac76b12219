#include <algorithm>
#include <bit>
#include <map>
#include <queue>

#include "core/base/assert.hpp"
#include "core/model/common/gpu_shares.hpp"
#include "planner/timeline/timeline.hpp"

namespace drover {

// This file has the part of Timeline that finds the earliest start of a job that does not fit now.

namespace {

/// Within a branch, the most free cores and the most free memory may be on different nodes, which
/// makes the separate bounds weak. So one dimension counts cores that have this much memory free
/// beside them. Any usual amount per core prunes well.
constexpr uint64_t kMemoryPerCore = mebibytes(4096).count;

std::array<uint64_t, 5> amounts_in(const CoarseResources& coarse) {
  return {coarse.cores, coarse.memory, coarse.gpus, coarse.is_whole_node ? 1U : 0U,
          std::min<uint64_t>(coarse.cores, coarse.memory / kMemoryPerCore)};
}

/// For a job of several parts: one part that has as many nodes as all of them, and the least that
/// any asks for on a node. It fits whenever the job does. Its earliest start accounts for the parts
/// competing for the same nodes, which a search for each part alone would miss.
std::optional<Part> common_part(const Footprint& job) {
  std::optional<Part> common;
  for (const Part& part : job.parts) {
    if (job.parts.size() > 1 && !part.may_share_node) {
      common = common ? Part{common->count + part.count, least_of(common->each, part.each)}
                      : Part{part.count, part.each};
    }
  }
  return common;
}

}  // namespace

/// Finds the earliest time at which all the pieces of one part fit. A piece is one node's worth of
/// the part.
///
/// The sweep goes forward in time through a heap of events. A branch of the index is opened only at
/// the first time when a node under it could fit a piece. A node is counted when it can take a
/// piece, and visited again when it could take one more.
class Timeline::Sweep {
 public:
  Sweep(Timeline& timeline, const FitQuery& query, const Part& part, Time before)
      : timeline_(&timeline),
        query_(&query),
        part_(&part),
        wanted_(to_coarse(part.each, query.footprint->is_exclusive)),
        leaves_(timeline.leaves()),
        before_(before) {
    timeline.refresh_earliest_fit(wanted_);
  }

  Time run(Time from) {
    open(1, from);
    while (!events_.empty()) {
      const auto [time, first_node, branch] = events_.top();
      events_.pop();
      if (branch < leaves_) {
        open(2 * branch, time);
        open((2 * branch) + 1, time);
      } else if (seen_[first_node].due == time) {
        count(first_node, time);
      }
      if (pieces_ >= part_->count && is_still_enough(time)) {
        return time;
      }
    }
    return before_;
  }

 private:
  struct Seen {
    uint32_t pieces = 0;
    Time counted;
    Time due;
  };
  /// An event's time, first node and branch. Ties go to the lowest node, so the sweep goes down one
  /// branch instead of opening all that are equally early.
  using Event = std::tuple<Time, size_t, size_t>;

  void open(size_t branch, Time from) {
    const size_t first_node =
        (branch << static_cast<unsigned>(std::bit_width(leaves_) - std::bit_width(branch))) -
        leaves_;
    const Time time = std::max(from, timeline_->soonest(branch, wanted_));
    if (time < before_ && first_node < timeline_->nodes_->size()) {
      if (branch < leaves_) {
        events_.emplace(time, first_node, branch);
      } else {
        await_more(first_node, time);
      }
    }
  }

  void count(size_t node, Time time) {
    Seen& seen = seen_[node];
    pieces_ -= seen.pieces;
    seen.pieces = pieces_in(timeline_->free_at(node, *query_, time), (*timeline_->nodes_)[node],
                            *part_, query_->footprint->is_exclusive);
    seen.counted = time;
    pieces_ += seen.pieces;
    if (seen.pieces == 0 || (part_->may_share_node && seen.pieces < part_->count)) {
      await_more(node, next_try(node, time));
    }
  }

  /// Where jobs share GPUs, the amounts can fit while the job does not. That stays so until they
  /// change.
  [[nodiscard]] Time next_try(size_t node, Time time) const {
    if (part_->each.others.amounts.empty() ||
        bin_in((*timeline_->nodes_)[node].capacity.others) == nullptr ||
        !timeline_->is_open(node, *query_->access, time, query_->time_limit)) {
      return time + Duration(1);
    }
    const ResourceProfile& profile = timeline_->profiles_[node];
    Time next = kNever;
    for (const UsageCurve* curve :
         {&profile.cores(), &profile.memory(), &profile.other(kGpus), &profile.other(kGpuShare)}) {
      const auto step = std::ranges::upper_bound(curve->steps(), time, {}, &UsageCurve::Step::from);
      next = step == curve->steps().end() ? next : std::min(next, step->from);
    }
    return next;
  }

  /// Schedules a visit to the node for the first time at which it can take one more piece.
  void await_more(size_t node, Time from) {
    const NodeRecord& record = (*timeline_->nodes_)[node];
    const Resources& capacity = timeline_->capacity(node);
    Seen& seen = seen_[node];
    if (pieces_in(capacity, record, *part_, query_->footprint->is_exclusive) <= seen.pieces ||
        (seen.pieces > 0 && query_->footprint->is_exclusive)) {
      return;
    }
    Resources wanted = query_->footprint->is_exclusive ? capacity : part_->each;
    for (uint32_t piece = 0; piece < seen.pieces; ++piece) {
      wanted += part_->each;
    }
    for (Time tried = Time::min(); tried != from && from < before_;) {
      tried =
          timeline_->profiles_[node].first_fit(wanted, capacity, from, query_->time_limit, before_);
      from = timeline_->first_open(node, *query_->access, tried, query_->time_limit, before_);
    }
    seen.due = from;
    if (from < before_) {
      events_.emplace(from, node, leaves_ + node);
    }
  }

  /// Counts again the nodes that were counted at an earlier time. For a job that starts later, a
  /// promise or a reservation may be in the way on them.
  bool is_still_enough(Time time) {
    for (auto& [node, seen] : seen_) {
      if (seen.pieces > 0 && seen.counted != time) {
        count(node, time);
      }
    }
    return pieces_ >= part_->count;
  }

  Timeline* timeline_;
  const FitQuery* query_;
  const Part* part_;
  CoarseResources wanted_;
  size_t leaves_;
  Time before_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::map<size_t, Seen> seen_;
  uint64_t pieces_ = 0;
};

size_t Timeline::leaves() const { return std::bit_ceil(nodes_->size()); }

EarliestFitIndex::FreeSteps Timeline::free_steps_of(size_t node, Dimension dimension) const {
  if (node >= nodes_->size()) {
    return {};
  }
  const ResourceProfile& profile = profiles_[node];
  const Resources& all = capacity(node);
  const auto cores = [&] { return EarliestFitIndex::free_steps_of(profile.cores(), all.cores); };
  const auto memory = [&] {
    return EarliestFitIndex::free_steps_of(profile.memory(), all.memory.count);
  };
  switch (dimension) {
    case kCoreCount:
      return cores();
    case kMemorySize:
      return memory();
    case kGpuCount:
      return EarliestFitIndex::free_steps_of(profile.other(kGpus), all.others.of(kGpus));
    case kIdleness: {
      const EarliestFitIndex::FreeSteps steps = cores();
      return steps.empty() ? steps : EarliestFitIndex::FreeSteps{{steps.back().from, 1}};
    }
    case kCoresWithMemory:
      return EarliestFitIndex::lower_of(cores(), memory(), kMemoryPerCore);
    case kDimensions:
      break;
  }
  DROVER_UNREACHABLE();
}

void Timeline::refresh_earliest_fit(const CoarseResources& wanted) {
  const auto amounts = amounts_in(wanted);
  for (size_t i = 0; i < kDimensions && leaves() > 1; ++i) {
    if (amounts.at(i) > 0) {
      earliest_fit_.at(i).refresh(
          leaves(), [&](size_t node) { return free_steps_of(node, static_cast<Dimension>(i)); });
    }
  }
}

Time Timeline::soonest(size_t branch, const CoarseResources& wanted) const {
  const auto amounts = amounts_in(wanted);
  Time time = Time::min();
  for (size_t i = 0; i < kDimensions && leaves() > 1; ++i) {
    time = amounts.at(i) == 0 ? time
                              : std::max(time, earliest_fit_.at(i).soonest(branch, amounts.at(i)));
  }
  return time;
}

Resources Timeline::free_at(size_t node, const FitQuery& query, Time start) const {
  if (!is_open(node, *query.access, start, query.time_limit)) {
    return {};
  }
  return capacity(node).less(profiles_[node].peak({start, end_of(start, query.time_limit)}));
}

CandidateSearch Timeline::search_at(const FitQuery& query, Time start) {
  return [this, &query, start](const Part& part, const std::function<bool(CandidateNode)>& show) {
    const CoarseResources wanted = to_coarse(part.each, query.footprint->is_exclusive);
    refresh_earliest_fit(wanted);
    for (size_t branch = 1; branch > 0;) {
      const bool may_serve = soonest(branch, wanted) <= start;
      if (may_serve && branch < leaves()) {
        branch *= 2;
        continue;
      }
      if (const size_t node = branch - leaves();
          may_serve && node < nodes_->size() && !show({node, free_at(node, query, start)})) {
        return;
      }
      // Go to the next branch in depth-first order: up while this is a right child, then to the
      // sibling.
      branch >>= static_cast<unsigned>(std::countr_one(branch));
      branch += branch == 0 ? 0 : 1;
    }
  };
}

std::optional<TimeSlot> Timeline::earliest(const FitQuery& query, Time now, Time before) {
  constexpr int kStrideRatio = 8;
  const Footprint& job = *query.footprint;
  if (const std::vector<Footprint> alternatives = job.alternatives(); !alternatives.empty()) {
    std::optional<TimeSlot> best;
    for (const Footprint& alternative : alternatives) {
      FitQuery narrowed = query;
      narrowed.footprint = &alternative;
      if (auto slot = earliest(narrowed, now, best ? best->start : before)) {
        best = std::move(slot);
      }
    }
    return best;
  }
  const std::optional<Part> common = common_part(job);
  const Resources licences{.others = job.licences};
  for (Time start = now; start < before;) {
    start = licences.others.amounts.empty()
                ? start
                : licences_.first_fit(licences, {.others = policy_->licences}, start,
                                      query.time_limit, before);
    const Time tried = start;
    for (const Part& part : job.parts) {
      start = Sweep(*this, query, part, before).run(start);
    }
    start = common ? Sweep(*this, query, *common, before).run(start) : start;
    if (start >= before) {
      break;
    }
    if (auto placements = has_licences_at(query, start)
                              ? place(job, *nodes_, search_at(query, start))
                              : std::nullopt) {
      return TimeSlot{start, std::move(*placements)};
    }
    if (start >= kFarOff && start == tried) {
      break;
    }
    // Each part fits at this time, but not all of them together. Try later, in growing steps so
    // that the search ends soon.
    if (start == tried) {
      start = std::min(
          start + std::max<Duration>((start - now) / kStrideRatio, std::chrono::seconds(1)),
          kFarOff);
    }
  }
  return std::nullopt;
}

}  // namespace drover
