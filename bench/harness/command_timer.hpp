#pragma once

#include <thread>

#include "bench/harness/cluster_under_test.hpp"

namespace drover::bench {

/// Runs one `drover` command again and again, on a thread of its own, and times each.
class CommandTimer {
 public:
  /// A run is due each `interval`, and is timed from then. With none, each follows the last.
  CommandTimer(const ClusterUnderTest& target, std::vector<std::string> arguments,
               Duration interval);

  [[nodiscard]] size_t runs() const { return runs_; }
  [[nodiscard]] bool has_failed() const { return has_failed_; }

  /// Lets the run in hand end, and adds all their times to `times`.
  Result<> finish(std::vector<Seconds>& times);

 private:
  std::vector<Seconds> times_;
  Result<> outcome_;
  std::atomic<size_t> runs_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::jthread thread_;
};

}  // namespace drover::bench
