#pragma once

#include <optional>
#include <string>

#include "core/fields.hpp"
#include "core/units.hpp"

namespace drover {

/// What a node does around each job. Its scripts run as root, so only the node's own settings can
/// name them, never the server.
struct JobRules {
  bool allows_root = false;
  std::string scratch = "/tmp";
  std::optional<std::string> prologue;
  std::optional<std::string> epilogue;
  Duration script_time = std::chrono::minutes(5);
  std::optional<std::string> checkpoint;  ///< This and the next run as the job's owner.
  std::optional<std::string> restart;
  DROVER_FIELDS(allows_root, scratch, prologue, epilogue, script_time, checkpoint, restart)
};

}  // namespace drover
