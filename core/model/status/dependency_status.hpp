#pragma once

#include <cstdint>

#include "core/model/job/dependency.hpp"
#include "core/model/status/job_status.hpp"

namespace drover {

enum class DependencyVerdict : uint8_t { open, met, impossible, kCount };

/// What a job's status means to the jobs that depend on it. Once a verdict is no longer open, it
/// never changes.
struct DependencyStatus {
  DependencyVerdict started = DependencyVerdict::open;
  DependencyVerdict succeeded = DependencyVerdict::open;
  bool ended = false;
  bool has_left_queue = false;  ///< The job, or each of its members, has started or ended.
  bool awaits_delivery = false;
  /// The cause that is passed on to a dependent job that has to be skipped, as far as it is known
  /// yet.
  SkipCause passes_on = SkipCause::unneeded;
  DROVER_FIELDS(started, succeeded, ended, has_left_queue, awaits_delivery, passes_on)
  bool operator==(const DependencyStatus&) const = default;

  /// A dependency counts as impossible only once the parent has ended. That way, a job is never
  /// skipped while something that it waited for is still running.
  [[nodiscard]] DependencyVerdict verdict(const Dependency& dependency) const;
};

DependencyStatus dependency_status_of(const JobStatus& status);

}  // namespace drover
