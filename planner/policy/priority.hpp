#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/model/policy/demand.hpp"
#include "core/model/policy/policy.hpp"
#include "core/model/policy/policy_views.hpp"

namespace drover {

/// A job's place in priority order at one moment. The lower rank goes first, and `order` breaks
/// ties.
struct Rank {
  double negated_points = std::numeric_limits<double>::infinity();
  uint64_t order = std::numeric_limits<uint64_t>::max();
  auto operator<=>(const Rank&) const = default;
};

/// Everything that a job's priority depends on, apart from the time. Merging the inputs of several
/// jobs keeps the best of each field. The result ranks at least as well as any of those jobs at any
/// time, so it is an upper bound for a branch of the pending queue.
struct PriorityInputs {
  static constexpr double kNone = -std::numeric_limits<double>::infinity();

  /// The points that do not change with time. All jobs gain points for waiting at the same rate, so
  /// only the differences matter: this subtracts the points for the time from 1970 to `since`.
  double points = kNone;
  /// `points`, less what the adaptive policy takes off for length until the job is aged.
  double points_until_aged = kNone;
  Time since = kNever;
  Duration time_limit = kNoTimeLimit;
  /// The last start that would meet the job's deadline.
  Time latest_start = kNever;
  uint64_t order = std::numeric_limits<uint64_t>::max();

  bool operator==(const PriorityInputs&) const = default;
  void merge(const PriorityInputs& other);
  [[nodiscard]] PriorityInputs plus(double more) const;
};

/// Computes priority, which is a weighted sum of points, for one moment.
class Priorities {
 public:
  /// Jobs that have waited for `aging_time` are aged.
  Priorities(const Policy& policy, Time now, Duration aging_time);

  /// The inputs of one job, without its association's points for credentials and fairshare.
  [[nodiscard]] PriorityInputs inputs_of(const Needs& needs, Duration guess, Time since,
                                         uint64_t order) const;
  [[nodiscard]] Rank rank(const PriorityInputs& inputs) const;
  [[nodiscard]] bool is_aged(Time since) const { return since <= aged_since_; }
  /// The parts of the sum that are not zero, for showing to users. Fairshare is not among them.
  [[nodiscard]] std::vector<PriorityPart> parts(const Demand& demand, Duration guess) const;

 private:
  [[nodiscard]] double length_points(const Needs& needs, Duration guess) const;
  [[nodiscard]] double expansion_points(const PriorityInputs& inputs) const;
  [[nodiscard]] double deadline_points(const PriorityInputs& inputs) const;

  const Policy* policy_;
  Time now_;
  Time aged_since_;
};

}  // namespace drover
