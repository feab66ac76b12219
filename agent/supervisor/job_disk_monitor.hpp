#pragma once

#include <optional>
#include <string>

#include "agent/slot/assignment.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace drover {

/// Watches the disk space that one attempt needs on its node. A program's failed writes cannot be
/// seen from outside it, so a full disk is the only sign that some of its output is lost.
class JobDiskMonitor {
 public:
  /// `kept` is the attempt's own kept folder.
  JobDiskMonitor(const Assignment& assignment, os::Path kept);

  /// Whether the attempt's output may wait in that folder.
  [[nodiscard]] bool may_spool() const { return may_spool_; }

  /// Fails if the node is too short of space to start the attempt.
  [[nodiscard]] Result<> check_room() const;
  /// Call it at intervals while the job runs. It fails if the job must be stopped.
  Result<> sample();
  /// Fails if the job keeps more in its scratch folder than the node allows.
  Result<> check_scratch();
  /// Call it when the job has ended. If some of what the job wrote may be missing, it returns why.
  std::optional<std::string> loss();

 private:
  void check_spool();

  const Assignment* assignment_;
  os::Path kept_;
  os::SteadyTime next_scratch_check_{};
  bool may_spool_;
  Bytes spooled_;
  bool has_spool_been_full_ = false;
};

}  // namespace drover
