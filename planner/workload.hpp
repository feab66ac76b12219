#pragma once

#include <cstdint>
#include <vector>

#include "core/units.hpp"

namespace drover {

/// What was asked of a machine that is one pool of cores.
struct Workload {
  struct Job {
    int64_t number = 0;
    Time submitted;
    Duration run{};  ///< Never more than its limit.
    Duration time_limit{};
    uint32_t cores = 0;
    size_t place_in_log = 0;
  };

  uint32_t cores = 0;
  std::vector<Job> jobs;  ///< In order of arrival.
  uint64_t unusable = 0;  ///< Jobs in the log that are not among them.
};

}  // namespace drover
