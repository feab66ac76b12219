#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/base/limits.hpp"
#include "core/base/units.hpp"
#include "core/model/common/resources.hpp"
#include "core/model/policy/demand.hpp"
#include "core/model/policy/reservation.hpp"

namespace drover {

/// When a running job with no time limit is taken to end: after all that have one.
inline constexpr Time kFarOff = limits::kLatestTime + (2 * limits::kDuration);

inline Time end_of(Time start, Duration time_limit) {
  return time_limit == kNoTimeLimit ? kNever : start + time_limit;
}

/// How much of one resource is taken, over time.
class UsageCurve {
 public:
  struct Step {
    Time from;
    uint64_t amount = 0;
    bool operator==(const Step&) const = default;
  };

  void add(Window window, int64_t amount);

  /// By claims that have begun, whether or not their time is up.
  [[nodiscard]] uint64_t held() const {
    return steps_.empty() || steps_[0].from != Time::min() ? 0 : steps_[0].amount;
  }
  [[nodiscard]] uint64_t peak(Window window) const;
  /// The first start, from `from` on and before `before`, of so long a time in which at most `most`
  /// is taken. Else `before`.
  [[nodiscard]] Time first_gap(uint64_t most, Time from, Duration length, Time before) const;
  /// When it last rises above what is held; or Time::min().
  [[nodiscard]] Time last_rise() const;
  /// Nothing is taken before the first.
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

 private:
  [[nodiscard]] size_t steps_by(Time time) const;
  size_t split_at(Time time);
  void drop_if_level(size_t step);

  std::vector<Step> steps_;
};

/// How much of a node, or of the licences, is taken over time. A running job's claim starts at
/// Time::min(), so that it still shows once it is overdue.
class ResourceProfile {
 public:
  /// `times` is 1, or -1 to take a claim back.
  void add(Window window, const Resources& resources, int64_t times);

  [[nodiscard]] Resources held() const;
  [[nodiscard]] Resources peak(Window window) const;
  /// As Track::first_gap, for room for `wanted`.
  [[nodiscard]] Time first_fit(const Resources& wanted, const Resources& capacity, Time from,
                               Duration length, Time before) const;
  [[nodiscard]] Time last_rise() const;

  [[nodiscard]] const UsageCurve& cores() const { return cores_; }
  [[nodiscard]] const UsageCurve& memory() const { return memory_; }
  [[nodiscard]] const UsageCurve& other(std::string_view resource) const;

 private:
  template <class Reading>
  Resources read(Reading reading) const;

  UsageCurve cores_;
  UsageCurve memory_;
  std::vector<std::pair<std::string, UsageCurve>> others_;
};

}  // namespace drover
