#pragma once

#include <cstdint>
#include <vector>

#include "core/protocol/requests/job_requests.hpp"

namespace drover {

/// What an attempt has used on one node over time, in a bounded space. Its intervals double in
/// length whenever there are too many.
class UseSeries {
 public:
  static constexpr size_t kMostIntervals = 100;

  void add(Time time, const PresentUse& use);
  /// Adds up the series of an attempt's nodes.
  static UseHistory sum(std::vector<UseSeries> nodes, Time now);

 private:
  /// Intervals are counted from the epoch, so that those of different nodes coincide.
  struct Interval {
    uint32_t number = 0;
    uint32_t reports = 0;
    float sum_of_cores = 0;
    float peak_memory = 0;
  };

  void append(const Interval& interval);
  void double_length();

  Duration length_ = std::chrono::seconds(1);
  std::vector<Interval> intervals_;
};

}  // namespace drover
