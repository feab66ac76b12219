#pragma once

#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "planner/pass/run_table.hpp"

namespace drover {

/// Keeps track of chains: allocations of the same resources that a node runs one after another.
///
/// Only the oldest allocation of a chain, its head, is a Run and has a claim. The others are that
/// run's followers. docs/contributing/launching-ahead.md describes the design.
class ChainTable {
 public:
  /// `patience` is how long a launch may wait on its node. Without it, no chain is opened.
  void set_patience(std::optional<Duration> patience) { patience_ = patience; }
  [[nodiscard]] Duration patience() const { return patience_.value_or(Duration{}); }

  /// Learns from a job's run time whether its like are short.
  void learn_run(const PlannedJob& job, Duration ran, Time now);
  /// How many launches should wait behind a running job like this one. Zero unless they are short.
  [[nodiscard]] size_t depth_for(const PlannedJob& job, Time now) const;
  [[nodiscard]] bool has_room() const;

  /// Records a run that heads a chain, with its followers. Only an open chain gets more of those.
  void add(const Run& head, bool is_open);
  void add_follower(Run& head, const Follower& follower);
  /// The run that heads the chain with this id, or the chain of this allocation.
  [[nodiscard]] std::optional<AllocationId> head_of_chain(AllocationId chain) const;
  [[nodiscard]] std::optional<AllocationId> head_before(AllocationId follower) const;
  /// Takes an allocation out of the head's chain. If that is the head itself, the first follower
  /// becomes the head. `has_run` is false if the launch came back, or did not end by itself.
  void remove(Run& head, AllocationId allocation, bool has_run);
  void close(AllocationId chain) { open_.erase(chain); }

  /// The heads of the open chains that have begun or become shorter since the last call.
  std::vector<AllocationId> take_changed();

 private:
  /// An association's latest jobs, if they were all alike and short.
  struct Streak {
    Needs needs;
    uint32_t length = 0;
    Seconds mean_run{};
    Time last_end;
  };

  std::optional<Duration> patience_;
  std::unordered_map<const Association*, Streak> streaks_;
  std::unordered_map<AllocationId, AllocationId> head_by_chain_;
  std::unordered_map<AllocationId, AllocationId> chain_by_follower_;
  std::set<AllocationId> open_;
  std::set<AllocationId> changed_;
};

}  // namespace drover
