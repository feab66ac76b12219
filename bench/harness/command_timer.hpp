#pragma once

#include <atomic>
#include <thread>

#include "bench/harness/cluster_under_test.hpp"

namespace drover::bench {

/// Runs one `drover` command again and again, on a thread of its own, and times each.
class CommandTimer {
 public:
  /// A run is due every `interval`, and is timed from when it was due, so a slow run counts against
  /// the next. With an interval of zero, each run starts when the last has ended.
  CommandTimer(const ClusterUnderTest& target, std::vector<std::string> arguments,
               Duration interval);

  [[nodiscard]] size_t runs() const { return runs_; }
  [[nodiscard]] bool has_failed() const { return has_failed_; }

  /// Waits for the current run to end, and appends the times of all runs to `times`.
  Result<> finish(std::vector<Seconds>& times);

 private:
  std::vector<Seconds> times_;
  Result<> outcome_;
  std::atomic<size_t> runs_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::jthread thread_;
};

}  // namespace drover::bench
