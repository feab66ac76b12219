#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/model/policy/demand.hpp"
#include "core/model/policy/policy.hpp"
#include "core/model/policy/policy_views.hpp"

namespace drover {

/// A place in line at one moment: lower goes first.
struct Rank {
  double negated_points = std::numeric_limits<double>::infinity();
  uint64_t order = std::numeric_limits<uint64_t>::max();
  auto operator<=>(const Rank&) const = default;
};

/// All that a job's priority depends on. For several jobs it holds the best of each, and then ranks
/// at least as well as any of them, at any time.
struct PriorityInputs {
  static constexpr double kNone = -std::numeric_limits<double>::infinity();

  /// The parts that do not change, less what the job would have gained by waiting since 1970.
  double points = kNone;
  double points_until_aged = kNone;
  Time since = kNever;
  Duration time_limit = kNoTimeLimit;
  Time latest_start = kNever;
  uint64_t order = std::numeric_limits<uint64_t>::max();

  bool operator==(const PriorityInputs&) const = default;
  void merge(const PriorityInputs& other);
  [[nodiscard]] PriorityInputs plus(double more) const;
};

/// The weighted sum, as it stands at one moment.
class Priorities {
 public:
  /// Jobs that have waited for `aging_time` are aged.
  Priorities(const Policy& policy, Time now, Duration aging_time);

  /// Without the parts that go by credential.
  [[nodiscard]] PriorityInputs inputs_of(const Needs& needs, Duration guess, Time since,
                                         uint64_t order) const;
  [[nodiscard]] Rank rank(const PriorityInputs& inputs) const;
  [[nodiscard]] bool is_aged(Time since) const { return since <= aged_since_; }
  /// Those that are not zero, but for fairshare.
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
