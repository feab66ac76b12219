#pragma once

#include <cstdint>
#include <string>

#include "core/base/fields.hpp"
#include "core/base/ids.hpp"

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
  DROVER_FIELDS(condition, parent, memberwise, or_ended, heeds_halt)
};

/// Returns text such as "job 12 to succeed".
std::string to_string(const Dependency& dependency);

}  // namespace drover
