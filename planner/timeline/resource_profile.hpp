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

/// When a running job with no time limit is assumed to end. It is later than any real time limit
/// but earlier than kNever, so a job that waits for it can still get a promise.
inline constexpr Time kFarOff = limits::kLatestTime + (2 * limits::kDuration);

inline Time end_of(Time start, Duration time_limit) {
  return time_limit == kNoTimeLimit ? kNever : start + time_limit;
}

/// How much of one resource is claimed over time, as a step function.
class UsageCurve {
 public:
  struct Step {
    Time from;
    uint64_t amount = 0;
    bool operator==(const Step&) const = default;
  };

  void add(Window window, int64_t amount);

  /// How much running jobs hold, including those that are past their time limits.
  [[nodiscard]] uint64_t held() const {
    return steps_.empty() || steps_[0].from != Time::min() ? 0 : steps_[0].amount;
  }
  [[nodiscard]] uint64_t peak(Window window) const;
  /// The first time, at or after `from`, from which at most `most` is claimed for `length`. Returns
  /// `before` if there is none earlier than that.
  [[nodiscard]] Time first_gap(uint64_t most, Time from, Duration length, Time before) const;
  /// The last time at which the amount rises to more than held(), or Time::min() if it never does.
  [[nodiscard]] Time last_rise() const;
  /// Nothing is claimed before the first step.
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

 private:
  [[nodiscard]] size_t steps_by(Time time) const;
  size_t split_at(Time time);
  void drop_if_level(size_t step);

  std::vector<Step> steps_;
};

/// How much of a node's resources, or of the licences, is claimed over time. A running job's claim
/// starts at Time::min(). That tells it apart from a promise, and keeps it in held() after its time
/// limit has passed.
class ResourceProfile {
 public:
  /// Adds a claim if `times` is 1, or removes it if `times` is -1.
  void add(Window window, const Resources& resources, int64_t times);

  [[nodiscard]] Resources held() const;
  [[nodiscard]] Resources peak(Window window) const;
  /// The first time, at or after `from`, from which `wanted` fits for `length`. Returns `before` if
  /// there is none earlier than that.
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
