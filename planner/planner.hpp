#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/messages.hpp"
#include "planner/line.hpp"
#include "planner/room_index.hpp"

namespace drover {

/// Owns every allocation, and decides what starts by EASY backfill.
///
/// Jobs start in order of rank while they fit. The first that does not, the head, is promised the
/// node that will have room for it soonest, going by time limits. Any later job that fits may then
/// start, unless it would still be in the head's way at that time.
class Planner {
 public:
  struct Start {
    JobNumber job{};
    Allocation allocation;
    Time end;
  };

  /// Allocation ids begin with the epoch, so that they differ from those of restored jobs.
  Planner(const std::vector<QueueConfig>& queues, Epoch epoch);

  void want(const Demand& demand);
  void update(const NodeAvailability& availability);
  void release(AllocationId allocation);
  /// Takes over an allocation made before this planner existed. Returns its latest end.
  Time restore(const JobSpec& spec, const JobStatus& status);

  std::vector<Start> plan(Time now);

  [[nodiscard]] Rank rank_of(const Demand& demand) const;
  [[nodiscard]] uint32_t starts_wanted(JobNumber job) const;

 private:
  struct QueueState {
    int32_t priority = 0;
    std::optional<uint32_t> max_running;
    uint32_t running = 0;
    Line line;
  };
  using Ends = std::multimap<Time, Resources>;
  struct NodeState {
    std::string name;
    Incarnation incarnation{};
    Resources capacity;  ///< Zero while it takes no work.
    Resources used;
    Ends ends;
  };
  struct Waiting {
    QueueState* queue = nullptr;
    Candidate candidate;
    uint32_t starts = 0;
  };
  struct Running {
    QueueState* queue = nullptr;
    std::vector<std::pair<size_t, Ends::iterator>> shares;
  };
  struct Reservation {
    size_t node = 0;
    Time time;
    Resources spare;  ///< What the head leaves free on the node at that time.
  };

  size_t node_named(const std::string& name);
  void refresh_room(size_t node);
  void occupy(const Allocation& allocation, QueueState& queue, Time end);
  Start start(const Candidate& candidate, size_t node, Time now);
  void backfill(const Candidate& head, Time now, std::vector<Start>& starts);
  [[nodiscard]] std::optional<Candidate> first(const Line::Test& passes) const;
  [[nodiscard]] Reservation reserve(const Resources& wanted) const;

  std::map<std::string, QueueState> queues_;
  std::unordered_map<JobNumber, Waiting> waiting_;
  std::unordered_map<AllocationId, Running> running_;
  std::vector<NodeState> nodes_;
  std::unordered_map<std::string, size_t> node_by_name_;
  RoomIndex free_;
  RoomIndex capacity_;
  uint64_t last_allocation_;
};

}  // namespace drover
