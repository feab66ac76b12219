#pragma once

#include <cstdint>
#include <string>

#include "core/base/fields.hpp"
#include "core/base/ids.hpp"
#include "core/base/units.hpp"

namespace drover {

/// What a dependent job waits for its parent to do.
enum class Condition : uint8_t { started, succeeded, not_succeeded, ended, kCount };

/// When a job exits with this code, the jobs that depend on it with `heeds_halt` are skipped, and
/// so are the jobs that depend on those in the same way.
inline constexpr int32_t kHaltExitCode = 100;

struct Dependency {
  Condition condition = Condition::succeeded;
  JobId parent;
  bool memberwise = false;  ///< Member i waits only for the parent's member i.
  /// A wait for the parent's start is also over if the parent ends without ever starting.
  bool or_ended = false;
  /// The dependency can never be met once the parent has halted its successors. See kHaltExitCode.
  bool heeds_halt = false;
  /// Of a job's dependencies that have the same group, any one is enough. Zero means no group.
  uint32_t group = 0;
  Duration delay{};  ///< A wait for the parent's start goes on for this long after it.
  /// If the parent is not in the history when the job is submitted, the dependency counts as met.
  bool is_met_if_unknown = false;
  DROVER_FIELDS(condition, parent, memberwise, or_ended, heeds_halt, group, delay,
                is_met_if_unknown)
  bool operator==(const Dependency&) const = default;
};

/// A dependency on every job of a step, which is a named part of the same submission.
struct StepDependency {
  std::string step;
  Dependency dependency;  ///< Its `parent` is not known until the jobs have their numbers.
  DROVER_FIELDS(step, dependency)
};

/// Limits how many steps of one submission may be past their dependencies and not yet over.
struct Throttle {
  std::string name;  ///< The steps that have the same name count together.
  uint32_t most = 1;
  DROVER_FIELDS(name, most)
};

/// Returns text such as "job 12 to succeed".
std::string to_string(const Dependency& dependency);

}  // namespace drover
