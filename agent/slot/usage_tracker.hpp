#pragma once

#include <map>
#include <vector>

#include "core/protocol/agent_protocol.hpp"

namespace drover {

/// A supervisor's latest measurement of its attempt.
struct UsageSample {
  AttemptId attempt;
  Usage so_far;
  Bytes memory;  ///< In use now, without file caches.
  DROVER_FIELDS(attempt, so_far, memory)
};

/// Stops an attempt that asked for no memory, because its node has run short. It goes only to a
/// supervisor that has sent a sample, and so never to one of release 0.1.0.
struct MemoryShortage {
  AttemptId attempt;
  Bytes in_use;
  DROVER_FIELDS(attempt, in_use)
};

/// What a node's running attempts use, and which must go when that is more memory than it offers.
class UsageTracker {
 public:
  explicit UsageTracker(Bytes node_memory) : node_memory_(node_memory) {}

  /// Returns the attempts to stop, each once: the largest of those whose `limit` is zero.
  std::vector<MemoryShortage> record(const UsageSample& sample, Bytes limit);
  void forget(const AttemptId& attempt) { entries_.erase(attempt); }

  [[nodiscard]] bool has(const AttemptId& attempt) const { return entries_.contains(attempt); }
  [[nodiscard]] std::vector<UsageReport> reports() const;

 private:
  struct Entry {
    Usage so_far;
    Bytes memory;
    bool has_memory_limit = false;
    bool is_stopping = false;
  };

  Bytes node_memory_;
  std::map<AttemptId, Entry> entries_;
};

}  // namespace drover
