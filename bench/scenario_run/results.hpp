#pragma once

#include <optional>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace drover::bench {

/// What one run of a scenario showed. Times count from its first submission.
struct ScenarioResults {
  struct TimelinePoint {
    Seconds at{};
    uint64_t accepted = 0;
    uint64_t ended = 0;
    Bytes server_memory;  ///< This and `store` are known only for a scratch cluster.
    Bytes store;
  };

  struct OfSimulation {
    uint64_t reruns = 0;
    uint64_t times_told_to_wait = 0;
    Seconds slowest_renewal{};
    Bytes peak_memory;
    uint32_t faults = 0;  ///< The faults that were injected before the last job ended.
  };

  uint32_t jobs = 0;
  Seconds all_accepted{};
  Seconds opened{};  ///< When jobs could first start.
  Seconds all_ended{};
  Seconds longest_stall{};  ///< The longest time in which jobs were live and none ended.
  Seconds longest_stall_from{};
  // These two latencies count from when a submission was due, not from when it was sent. So a
  // server that holds the generator back cannot look fast.
  std::vector<Seconds> acceptances;
  std::vector<Seconds> starts;

  std::vector<Seconds> idle_statuses;
  std::vector<Seconds> busy_statuses;
  std::vector<Seconds> listings;
  std::vector<TimelinePoint> timeline;
  std::optional<OfSimulation> simulation;
  std::optional<Error> failure;  ///< If set, the figures cover the run up to the failure.

  [[nodiscard]] double accepted_per_second() const {
    return rate(timeline.back().accepted, all_accepted);
  }
  [[nodiscard]] double ended_per_second() const {
    return rate(timeline.back().ended, all_ended - opened);
  }

 private:
  static double rate(uint64_t jobs, Seconds time) {
    return time > Seconds{} ? static_cast<double>(jobs) / time.count() : 0;
  }
};

}  // namespace drover::bench
