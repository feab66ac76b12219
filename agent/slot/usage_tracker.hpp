#pragma once

#include <map>
#include <vector>

#include "core/protocol/agent_protocol.hpp"

namespace drover {

/// A supervisor's latest measurement of its attempt.
struct UsageSample {
  AttemptId attempt;
  Usage so_far;
  Bytes memory;  ///< The memory in use now, without file caches.
  bool has_memory_limit = false;
  Duration elapsed{};  ///< Since the job began.
  DROVER_FIELDS(attempt, so_far, memory, has_memory_limit, elapsed)
};

/// Stops an attempt that uses more memory than was set aside for it, because its node has run
/// short. It is sent only to a supervisor that has sent a sample, so one of release 0.1.0 never
/// gets it.
struct MemoryShortage {
  AttemptId attempt;
  Bytes in_use;
  DROVER_FIELDS(attempt, in_use)
};

/// Tracks what a node's running attempts use, and picks those to stop when together they use more
/// memory than the node offers.
class UsageTracker {
 public:
  explicit UsageTracker(Bytes node_memory) : node_memory_(node_memory) {}

  /// Records a sample of an attempt. Returns the attempts to stop, which are those with no limit
  /// that are furthest above what was set aside for them. No attempt is returned twice.
  std::vector<MemoryShortage> record(const UsageSample& sample, Bytes set_aside);
  void forget(const AttemptId& attempt) { entries_.erase(attempt); }

  [[nodiscard]] bool has(const AttemptId& attempt) const { return entries_.contains(attempt); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] std::vector<UsageReport> reports() const;

 private:
  struct Entry {
    Usage so_far;
    Bytes memory;
    Bytes excess;  ///< What it uses beyond the memory that was set aside for it.
    bool is_stopping = false;
    /// The busy cores in the latest stretch of time, and the CPU time and the time at its end.
    double cores = 0;
    Duration cpu_then{};
    Duration elapsed_then{};
  };

  Bytes node_memory_;
  std::map<AttemptId, Entry> entries_;
};

}  // namespace drover
