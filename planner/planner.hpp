#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/messages.hpp"
#include "core/placement.hpp"
#include "planner/line.hpp"

namespace drover {

enum class Discipline : uint8_t {
  fcfs,  ///< Nothing passes the head.
  easy
};

/// Owns every allocation, and decides what starts by EASY backfill.
///
/// Jobs start in order of rank while they fit. The first that does not, the head, is promised the
/// nodes and licences that will be free soonest, going by time limits. Any later job that fits may
/// then start, unless it would still be in the head's way at that time.
class Planner {
 public:
  struct Start {
    JobNumber job{};
    Allocation allocation;
    Time end;
  };

  /// Allocation ids begin with the epoch, so that they differ from those of restored jobs.
  Planner(const Policy& policy, Epoch epoch, Discipline discipline = Discipline::easy);

  void want(const Demand& demand);
  void update(const NodeAvailability& availability);
  void release(const Release& release);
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
  struct NodeUse {
    Incarnation incarnation{};
    Resources used;
  };
  struct Waiting {
    QueueState* queue = nullptr;
    Candidate candidate;
    uint32_t starts = 0;
  };
  struct Running {
    QueueState* queue = nullptr;
    std::vector<Seat> seats;
    Stock licences;
  };
  using RunningByEnd = std::multimap<Time, Running>;
  struct Reservation {
    Time time;
    /// What the head leaves free at that time: of each of its nodes, and of the licences.
    std::map<size_t, Resources> spare;
    Stock spare_licences;
  };

  size_t node_named(const std::string& name);
  void refresh_room(size_t node);
  void refresh_licences();
  void occupy(AllocationId id, Running running, Time end);
  Start start(Candidate candidate, const std::vector<Seat>& seats, Time now);
  void backfill(const Candidate& head, Time now, std::vector<Start>& starts);
  [[nodiscard]] Line::Test fits_in(const Room& room) const;
  [[nodiscard]] std::optional<Candidate> first(const Line::Test& test) const;
  [[nodiscard]] Reservation reserve(const Footprint& head) const;

  Discipline discipline_;
  std::map<std::string, QueueState> queues_;
  std::unordered_map<JobNumber, Waiting> waiting_;
  RunningByEnd running_;
  std::unordered_map<AllocationId, RunningByEnd::iterator> running_by_id_;
  std::vector<NodeRecord> nodes_;
  std::vector<NodeUse> uses_;
  std::unordered_map<std::string, size_t> node_by_name_;
  Stock licences_used_;
  Room capacity_;  ///< Of the nodes that take work.
  Room free_;
  uint64_t last_allocation_;
};

}  // namespace drover
