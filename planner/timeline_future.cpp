#include <algorithm>
#include <bit>
#include <map>
#include <queue>

#include "planner/timeline.hpp"

namespace drover {

// The part of Timeline that finds room later on.

namespace {

/// The most cores and the most memory may be on different nodes, so one dimension counts the two
/// together. Any usual amount for each core prunes well.
constexpr uint64_t kMemoryPerCore = mebibytes(4096).count;

std::array<uint64_t, 5> amounts_in(const Extent& extent) {
  return {extent.cores, extent.memory, extent.gpus, extent.is_whole_node ? 1U : 0U,
          std::min<uint64_t>(extent.cores, extent.memory / kMemoryPerCore)};
}

/// Wherever the job fits, so does this. It shows early that its parts want the same nodes.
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

/// Goes forward in time, opening each branch of nodes only when it could first be of use, until
/// there is room for all the pieces of one part.
class Timeline::Sweep {
 public:
  Sweep(Timeline& timeline, const Wish& wish, const Part& part, Time before)
      : timeline_(&timeline),
        wish_(&wish),
        part_(&part),
        wanted_(extent_of(part.each, wish.footprint->is_exclusive)),
        leaves_(timeline.leaves()),
        before_(before) {
    timeline.refresh_outlooks(wanted_);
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
  /// The lowest node breaks ties, so that equal branches are not all opened.
  using Event = std::tuple<Time, size_t, size_t>;

  void open(size_t branch, Time from) {
    const size_t first_node =
        (branch << static_cast<unsigned>(std::bit_width(leaves_) - std::bit_width(branch))) -
        leaves_;
    const Time time = std::max(from, timeline_->soonest(branch, wanted_));
    if (time < before_ && first_node < timeline_->nodes_->size()) {
      branch < leaves_ ? events_.emplace(time, first_node, branch) : await_more(first_node, time);
    }
  }

  void count(size_t node, Time time) {
    Seen& seen = seen_[node];
    pieces_ -= seen.pieces;
    seen.pieces = pieces_in(timeline_->room_at(node, *wish_, time), (*timeline_->nodes_)[node],
                            *part_, wish_->footprint->is_exclusive);
    seen.counted = time;
    pieces_ += seen.pieces;
    if (seen.pieces == 0 || (part_->may_share_node && seen.pieces < part_->count)) {
      await_more(node, time + Duration(1));
    }
  }

  /// Comes back to the node when it has room for one more piece.
  void await_more(size_t node, Time from) {
    const NodeRecord& record = (*timeline_->nodes_)[node];
    const Resources& capacity = timeline_->capacity(node);
    Seen& seen = seen_[node];
    if (pieces_in(capacity, record, *part_, wish_->footprint->is_exclusive) <= seen.pieces ||
        (seen.pieces > 0 && wish_->footprint->is_exclusive)) {
      return;
    }
    Resources wanted = wish_->footprint->is_exclusive ? capacity : part_->each;
    for (uint32_t piece = 0; piece < seen.pieces; ++piece) {
      wanted += part_->each;
    }
    for (Time tried = Time::min(); tried != from && from < before_;) {
      tried =
          timeline_->profiles_[node].first_room(wanted, capacity, from, wish_->time_limit, before_);
      from =
          timeline_->calendar_->first_open(node, *wish_->access, tried, wish_->time_limit, before_);
    }
    seen.due = from;
    if (from < before_) {
      events_.emplace(from, node, leaves_ + node);
    }
  }

  /// A promise or a reservation may have come in the way on a node that was counted earlier.
  bool is_still_enough(Time time) {
    for (auto& [node, seen] : seen_) {
      if (seen.pieces > 0 && seen.counted != time) {
        count(node, time);
      }
    }
    return pieces_ >= part_->count;
  }

  Timeline* timeline_;
  const Wish* wish_;
  const Part* part_;
  Extent wanted_;
  size_t leaves_;
  Time before_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::map<size_t, Seen> seen_;
  uint64_t pieces_ = 0;
};

size_t Timeline::leaves() const { return std::bit_ceil(nodes_->size()); }

Outlook::Stairs Timeline::stairs_of(size_t node, Dimension dimension) const {
  if (node >= nodes_->size()) {
    return {};
  }
  const Profile& profile = profiles_[node];
  const Resources& all = capacity(node);
  if (dimension == kMemorySize) {
    return Outlook::stairs_of(profile.memory(), all.memory.count);
  }
  if (dimension == kGpuCount) {
    return Outlook::stairs_of(profile.other(kGpus), all.others.of(kGpus));
  }
  Outlook::Stairs stairs = Outlook::stairs_of(profile.cores(), all.cores);
  if (dimension == kCoresWithMemory) {
    return Outlook::lower_of(stairs, Outlook::stairs_of(profile.memory(), all.memory.count),
                             kMemoryPerCore);
  }
  return dimension == kCoreCount || stairs.empty() ? stairs
                                                   : Outlook::Stairs{{stairs.back().from, 1}};
}

void Timeline::refresh_outlooks(const Extent& wanted) {
  const auto amounts = amounts_in(wanted);
  for (size_t i = 0; i < kDimensions && leaves() > 1; ++i) {
    if (amounts.at(i) > 0) {
      outlooks_.at(i).refresh(
          leaves(), [&](size_t node) { return stairs_of(node, static_cast<Dimension>(i)); });
    }
  }
}

Time Timeline::soonest(size_t branch, const Extent& wanted) const {
  const auto amounts = amounts_in(wanted);
  Time time = Time::min();
  for (size_t i = 0; i < kDimensions && leaves() > 1; ++i) {
    time =
        amounts.at(i) == 0 ? time : std::max(time, outlooks_.at(i).soonest(branch, amounts.at(i)));
  }
  return time;
}

Resources Timeline::room_at(size_t node, const Wish& wish, Time start) const {
  if (!calendar_->is_open(node, *wish.access, start, wish.time_limit)) {
    return {};
  }
  return capacity(node).less(profiles_[node].peak({start, end_of(start, wish.time_limit)}));
}

CandidateSearch Timeline::search_at(const Wish& wish, Time start) {
  return [this, &wish, start](const Part& part, const std::function<bool(CandidateNode)>& show) {
    const Extent wanted = extent_of(part.each, wish.footprint->is_exclusive);
    refresh_outlooks(wanted);
    for (size_t branch = 1; branch > 0;) {
      const bool may_serve = soonest(branch, wanted) <= start;
      if (may_serve && branch < leaves()) {
        branch *= 2;
        continue;
      }
      if (const size_t node = branch - leaves();
          may_serve && node < nodes_->size() && !show({node, room_at(node, wish, start)})) {
        return;
      }
      branch >>= static_cast<unsigned>(std::countr_one(branch));
      branch += branch == 0 ? 0 : 1;
    }
  };
}

std::optional<Slot> Timeline::earliest(const Wish& wish, Time now, Time before) {
  constexpr int kStrideRatio = 8;
  const Footprint& job = *wish.footprint;
  const std::optional<Part> common = common_part(job);
  const Resources licences{.others = job.licences};
  for (Time start = now; start < before;) {
    start = licences.others.amounts.empty()
                ? start
                : licences_.first_room(licences, {.others = policy_->licences}, start,
                                       wish.time_limit, before);
    const Time tried = start;
    for (const Part& part : job.parts) {
      start = Sweep(*this, wish, part, before).run(start);
    }
    start = common ? Sweep(*this, wish, *common, before).run(start) : start;
    if (start >= before) {
      break;
    }
    if (auto seats = has_licences_at(wish, start) ? place(job, *nodes_, search_at(wish, start))
                                                  : std::nullopt) {
      return Slot{start, std::move(*seats)};
    }
    if (start >= kFarOff && start == tried) {
      break;
    }
    // Each part fits, but not all at once. Strides grow, so that the search ends soon.
    if (start == tried) {
      start = std::min(
          start + std::max<Duration>((start - now) / kStrideRatio, std::chrono::seconds(1)),
          kFarOff);
    }
  }
  return std::nullopt;
}

}  // namespace drover
